from .collection import Library as Library
from .evaluation import Evaluation as Evaluation
from .examples import Example as Example
from .matching import Match as Match
from .matching import Neighbour as Neighbour
