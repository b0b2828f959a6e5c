from collections.abc import Callable

from . import arrow as arrow
from . import bootstrap as bootstrap
from . import counts as counts
from . import curves as curves
from . import evidence as evidence
from . import glm as glm
from . import knn as knn
from . import labels as labels
from . import linear as linear
from . import lists as lists
from . import mixture as mixture
from . import pac as pac
from . import ring as ring
from . import shift as shift
from . import streams as streams
from . import subsets as subsets

def usable_cores() -> int: ...

class Workers:
    def __init__(
        self, threads: int | None, on_progress: Callable[[float], None] | None
    ) -> None: ...
