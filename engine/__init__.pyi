from .errors import Cancelled as Cancelled
from .errors import UprightError as UprightError
from .files.formats import Format as Format
from .files.options import ExportOptions as ExportOptions
from .files.picture import Kind as Kind
from .files.picture import Picture as Picture
from .files.read import read_picture as read_picture
from .files.scan import scan as scan
from .jobs.batch import level_many as level_many
from .jobs.job import estimate as estimate
from .jobs.job import level as level
from .jobs.job import write_direction as write_direction
from .jobs.plan import plan_tasks as plan_tasks
from .jobs.task import Failed as Failed
from .jobs.task import Levelled as Levelled
from .jobs.task import Task as Task
from .sphere.position import Position as Position
from .sphere.projection import Crop as Crop
from .sphere.tilt import Correction as Correction
from .sphere.tilt import Tilt as Tilt
from .terrain.answer import Answer as Answer
from .terrain.orientation import Orientation as Orientation
from .terrain.orienter import Orienter as Orienter
from .upright.estimate import Estimate as Estimate
from .upright.estimate import Mappings as Mappings
from .upright.leveller import Leveller as Leveller

__version__: str
