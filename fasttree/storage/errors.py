"""How a model file is refused."""


class ModelFileError(ValueError):
    """The bytes are not a model that this release can open."""


def damaged(reason: str) -> ModelFileError:
    return ModelFileError(
        f"The model file is damaged: {reason}. Copy it again, or save the model again."
    )


def require(holds: object, reason: str) -> None:
    if not holds:
        raise damaged(reason)
