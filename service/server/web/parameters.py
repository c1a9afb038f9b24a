"""The parameters that pages and the API share."""

from typing import Annotated

from fastapi import Depends, HTTPException, Path, Query, Request

from .views import Served


def _served(request: Request, owner: str, name: str) -> Served:
    repository = f"{owner}/{name}".lower()
    if repository not in request.app.state.settings.repositories:
        raise HTTPException(404, "This repository is not served here.")
    return Served(request.app.state.database, repository)


Repository = Annotated[Served, Depends(_served)]
Number = Annotated[int, Path(ge=1, lt=2**53)]
Limit = Annotated[int, Query(ge=1, le=500)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]
TestPath = Annotated[str, Query(min_length=1, max_length=1000, description="A test file, from the repository's root.")]
Search = Annotated[str, Query(max_length=200, description="Words that must all occur, in any letter case.")]
