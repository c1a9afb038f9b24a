"""The whole interpreter: a machine, with the function that carries out each of its operations."""

from ..models import library, mocks, patches
from . import attributes, calls, classes, expressions, modules, operators, statements
from .machine import Machine


class Interpreter(Machine):
    run = statements.run
    assign = statements.assign
    evaluate = expressions.evaluate
    decide = expressions.decide
    defer = expressions.defer
    arguments = expressions.arguments
    equal = operators.equal
    read = attributes.read
    call = calls.call
    call_special = calls.special
    create_class = classes.create
    allocate = classes.allocate
    global_name = modules.global_name
    module_member = modules.member
    library_name = library.external
    call_library = library.call
    read_mock = mocks.attribute
    write_mock = mocks.assign
    call_patched = patches.around
