"""The `[github]` table of the configuration."""

import msgspec


class GitHubSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass
