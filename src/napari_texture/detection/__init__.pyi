from .anomaly import anomaly_map as anomaly_map
from .labelling import DEFECT_THRESHOLD as DEFECT_THRESHOLD
from .labelling import SIMILARITY_THRESHOLD as SIMILARITY_THRESHOLD
from .labelling import label_defects as label_defects
from .labelling import label_similar as label_similar
from .similarity import SimilarityModel as SimilarityModel
from .similarity import fit_similarity as fit_similarity
from .similarity import similarity_map as similarity_map
