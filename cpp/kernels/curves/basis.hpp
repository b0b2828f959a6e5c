// Nested families of functions of one variable, each starting with the constant 1.
#pragma once

#include <span>
#include <vector>

#include "kernels/workers.hpp"

namespace occamx::curves {

/// With a period: 1, cos, sin, cos 2, sin 2, ..., whose angle is zero at nodes[0]. Without:
/// Newton's polynomials, in which term k + 1 is term k times (x - nodes[k]) * scales[k].
struct Basis {
  Index size = 1;
  double period = 0;
  std::span<const double> nodes, scales;

  /// Writes term k at x[i] to out[k * stride + i].
  void evaluate(std::span<const double> x, double* out, Index stride) const;

  /// Of a polynomial only: the sum of its terms times `coefficients`, by Horner's rule. Far out
  /// that overflows to an infinity of the right sign, where the terms would give NaN.
  void nest(std::span<const double> coefficients, std::span<const double> x, double* out) const;
};

struct Nodes {
  std::vector<double> nodes, scales;
};

/// Picks each node where the polynomial through the earlier ones is largest on x (Leja's order).
/// The terms then stay near [-1, 1] and far from collinear however x is spread, and each is a
/// product of differences, so an offset in x costs no accuracy. There are fewer nodes than `degree`
/// if x has too few distinct values.
Nodes choose_nodes(std::span<const double> x, Index degree, Workers& workers);

}  // namespace occamx::curves
