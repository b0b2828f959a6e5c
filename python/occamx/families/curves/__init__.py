"""Polynomials and Fourier series: every order from one orthogonal factorisation."""

from occamx.families.curves.fits import FourierFit, PolynomialFit
from occamx.families.curves.result import CurveComparison
from occamx.families.curves.selection import select_fourier, select_polynomial

__all__ = ["CurveComparison", "FourierFit", "PolynomialFit", "select_fourier", "select_polynomial"]
