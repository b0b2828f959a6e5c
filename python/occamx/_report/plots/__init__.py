"""What all plots share. Each topic has a module here that takes arrays and labels."""

try:
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
except ImportError as error:
    raise ImportError("plots need matplotlib: install occamx with its `plot` extra") from error

__all__ = ["BLUE", "GREEN", "GREY", "ORANGE", "PALETTE", "RED", "Axes", "get_axes", "literal"]

# Okabe and Ito's colours, which stay distinct under colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#B8A800")
BLUE, ORANGE, GREEN, RED = PALETTE[:4]
GREY = "#808080"


def get_axes(ax: Axes | None) -> Axes:
    """The user's Axes, or those of a new figure."""
    if ax is None:
        _, ax = plt.subplots(figsize=(7.0, 4.4), layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(label: object) -> str:
    """A user's text, kept from being typeset as mathematics or dropped from a legend."""
    text = str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
