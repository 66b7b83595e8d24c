from .denoising import Edges as Edges
from .granules import granule_table as granule_table
from .headers import with_units as with_units
from .orientation import orientation_rose as orientation_rose
from .regions import measure_classes as measure_classes
from .regions import measure_pieces as measure_pieces
from .sizes import Granulometry as Granulometry
from .sizes import granulometry as granulometry
