// The log-likelihood of each family with its first two derivatives, in one pass over the rows.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/glm/problem.hpp"

namespace occamx::glm {

struct Derivatives {
  double value = 0;
  std::vector<double> gradient;
  /// Minus the Hessian: the lower triangle of a row-major square.
  std::vector<double> information;

  void reset(Index parameters, bool with_information);
  void add(const Derivatives& other);
};

/// The last two differ for the negative binomial alone; an ordinal model's is always the observed
/// one.
enum class Information { none, observed, expected };

/// Owns the scratch memory of its passes.
class Likelihood {
 public:
  explicit Likelihood(const Problem& problem);
  Likelihood(Likelihood&&) noexcept;
  ~Likelihood();

  /// The value is not finite where the parameters are impossible or overflow.
  void evaluate(std::span<const Index> columns, std::span<const double> parameters,
                Information kind, Derivatives& out, Workers& workers);

 private:
  class Pass;

  const Problem& problem_;
  std::vector<std::unique_ptr<Pass>> passes_;  // one a worker, made on first use
  std::vector<Derivatives> parts_;
};

}  // namespace occamx::glm
