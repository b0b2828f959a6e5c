"""The names of covariance structures. Their letters give volume, shape and orientation."""

from occamx._convert import check_choice

MULTIVARIATE = (
    *("EII", "VII"),
    *("EEI", "VEI", "EVI", "VVI"),
    *("EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV"),
)
UNIVARIATE = ("E", "V")

_SCIKIT_LEARN = {"spherical": "VII", "diag": "VVI", "tied": "EEE", "full": "VVV"}
_NAMES = (*MULTIVARIATE, *UNIVARIATE, *_SCIKIT_LEARN)


def letters(covariance: object, dims: int, argument: str = "covariance") -> str:
    """The three letters that a name stands for. With one column, only the volume is left."""
    name = check_choice(covariance, argument, _NAMES)
    name = _SCIKIT_LEARN.get(name, name)
    if dims == 1:
        return f"{name[0] * 2}I"
    if name in UNIVARIATE:
        raise ValueError(
            f"{argument} {name!r} needs one column, but X has {dims}: try {name * 3!r}"
        )
    return name


def simplest_form(structure: str, components: int) -> tuple[str, int]:
    """Equal for names of the same model: a lone component has nothing to differ from."""
    return structure.replace("V", "E") if components == 1 else structure, components


def describe(structure: str, components: int, dims: int) -> str:
    """Such as '2 ellipsoidal components of equal shape'."""
    form = "spherical" if structure[1] == "I" else "axis-aligned"
    form = form if structure[2] == "I" else "ellipsoidal"
    parts = ("volume", "shape", "orientation")
    if dims == 1:
        form, parts = "normal", ("variance", "", "")
    if components == 1:
        return f"one {form} component"
    equal = [part for part, letter in zip(parts, structure, strict=True) if letter == "E"]
    shared = " and ".join(filter(None, [", ".join(equal[:-1]), *equal[-1:]]))
    return f"{components} {form} components" + (f" of equal {shared}" if shared else "")
