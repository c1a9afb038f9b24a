import sys

from .core.requirements import unmet_requirement


def main() -> None:
    if problem := unmet_requirement():
        print(f"error: {problem}", file=sys.stderr)
        sys.exit(2)
    from .service import cli

    cli.main()


if __name__ == "__main__":
    main()
