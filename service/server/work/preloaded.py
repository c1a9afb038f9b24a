"""What the process that jobs are forked from imports once, and each job would otherwise import anew."""

import gc

import psycopg

from ....depgraph.index import build
from ....fakes import drift
from ....workflows.audit import report
from ....workflows.gates import selection
from ...escapes.postmortem import assembly as postmortem
from . import isolation

__all__ = ["build", "drift", "isolation", "postmortem", "psycopg", "report", "selection"]

gc.freeze()  # a job's collector then leaves these pages shared
