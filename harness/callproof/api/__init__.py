"""One model of UR, Level Zero and OpenCL, behind the tracer, the checks and the bindings.

Importing this package and loading a model take the standard library alone: the build does both.
"""

from callproof.api import codec
from callproof.api.catalog import UR_RELEASES, every_api, load, parse_ur_header, ur_header_digests
from callproof.api.model import RETURNED, Api, Function, Member, Type
from callproof.api.semantics.lookup import annotate
from callproof.api.semantics.roles import ROLES

__all__ = [
    "RETURNED",
    "ROLES",
    "UR_RELEASES",
    "Api",
    "Function",
    "Member",
    "Type",
    "annotate",
    "codec",
    "every_api",
    "load",
    "parse_ur_header",
    "ur_header_digests",
]
