from .manifest import Entry as Entry
from .project import Project as Project
from .results import Result as Result
from .sample import sample_project as sample_project
from .store import ProjectInUseError as ProjectInUseError
