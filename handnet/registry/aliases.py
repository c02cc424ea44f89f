"""Moving an alias, and moving it back."""

from handnet.errors import HandnetError
from handnet.registry.store import Store

CHAMPION = "champion"
REMEMBERED = 100  # moves of each alias; MLflow limits a tag's length


def holder(store: Store, name: str, alias: str) -> str | None:
    number = store.client.get_registered_model(name).aliases.get(alias)
    return None if number is None else str(number)


def move_alias(store: Store, name: str, alias: str, version: str) -> None:
    previous, earlier = holder(store, name, alias), _history(store, name, alias)
    store.client.set_registered_model_alias(name, alias, version)
    if previous not in (None, str(version)):
        _write_history(store, name, alias, [*earlier, str(previous)])


def roll_back(store: Store, name: str, alias: str) -> str:
    """To the latest earlier holder that still exists, which it returns."""
    current, earlier = holder(store, name, alias), _history(store, name, alias)
    existing = {str(version.version) for version in store.versions(name)}
    while earlier:
        if (version := earlier.pop()) in existing - {current}:
            store.client.set_registered_model_alias(name, alias, version)
            _write_history(store, name, alias, earlier)
            return version
    raise HandnetError(f"{name}@{alias} has no earlier version to go back to")


def _history(store: Store, name: str, alias: str) -> list[str]:
    return store.client.get_registered_model(name).tags.get(f"before.{alias}", "").split()


def _write_history(store: Store, name: str, alias: str, versions: list[str]) -> None:
    store.client.set_registered_model_tag(name, f"before.{alias}", " ".join(versions[-REMEMBERED:]))
