// Makes starts for one data set, runs EM from them and rejects the fits that collapse.
#pragma once

#include <cstdint>

#include "kernels/mixture/collapse.hpp"
#include "kernels/mixture/em.hpp"
#include "kernels/mixture/sample.hpp"

namespace occamx::mixture {

struct SearchOptions {
  Index max_iter;
  double tol;    ///< Zero asks for exactly max_iter plain steps.
  Index n_init;  ///< Random starts for each candidate that could win.
  std::uint64_t seed;
  bool icl;                            ///< Judge who could win by ICL rather than BIC.
  bool ridge;                          ///< Regularise instead of rejecting collapsed fits.
  std::span<const Index> labels = {};  ///< For one candidate: start from these groups alone.
};

/// It fits a sample of the rows until `use_all_rows`. A collapsed fit comes back as singular.
class Fitter {
 public:
  /// `most_components` and `diagonal` describe every mixture that it will be asked for.
  Fitter(const Points& points, Index most_components, bool diagonal, const SearchOptions& options,
         Workers& workers);

  void use_all_rows();
  bool on_sample() const { return on_sample_; }
  bool sample_is_complete() const { return sample_.complete(); }
  const Points& points() const { return points_; }
  double total_weight() const { return total_weight_; }

  /// False if there are so few distinct rows that every start must collapse.
  bool feasible(Structure structure, Index components) const;

  /// Successive attempts alternate between metrics and between ways of seeding.
  Mixture random_start(Structure structure, Index components, Index attempt, Random& random) const;
  /// A dearer start, which seldom misplaces a component if the clusters stand apart.
  Mixture careful_start(Structure structure, Index components, Random& random) const;
  /// From the groups in the options' labels. Its covariances may be singular.
  Mixture labelled_start(Structure structure, Index components) const;
  std::vector<Mixture> split_starts(const Mixture& mixture) const;
  std::vector<Mixture> move_starts(const Mixture& mixture) const;

  /// A short run to a loose tolerance: singular unless it clearly beats the log-likelihood `rival`.
  Fit trial(Structure structure, const Mixture& start, double rival) const;
  /// A run to the full tolerance, with `target` and `patience` as in Options.
  Fit finish(Structure structure, const Mixture& start, double target = kNoTarget,
             double patience = 0) const;

 private:
  Options full_options(Structure structure) const;
  Fit run(const Mixture& start, const Options& options) const;

  const Points& all_;
  const SearchOptions& options_;
  Workers& workers_;
  Mixture standard_, spherical_, whitened_;  // metrics for k-means
  const Sample sample_;
  const CollapseTest test_;
  Points points_;
  bool on_sample_ = true;
  double total_weight_, observations_;
};

}  // namespace occamx::mixture
