"""The errors that suitegate raises on purpose."""


class InputError(Exception):
    """Something that the user can mend: `message` names the cause and `remedy` the way out."""

    def __init__(self, message: str, remedy: str = "") -> None:
        super().__init__(message, remedy)
        self.message = message
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.message}\n{self.remedy}" if self.remedy else self.message
