// Posterior sums over models, whichever method found them. Memory does not grow with their number.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "kernels/subsets/space.hpp"

namespace occamx::subsets {

/// One model's posterior. A generalised linear model adds its intercept as a last column.
struct Estimate {
  std::vector<int> columns;
  std::vector<double> mean;
  /// E[b b'], row-major; only the lower triangle is read.
  std::vector<double> second;
  double noise = 0;
  /// The likelihood has no maximum.
  bool separated = false;
};

struct RankedModel {
  /// The Bayes factor times the prior.
  double log_weight;
  std::vector<int> terms;
  /// Its share of the sums: the weight itself, or its number of draws.
  double log_mass = log_weight;
  std::vector<int> columns = {};
  std::vector<double> mean = {};
};

/// The heaviest few models of those offered.
class Leaders {
 public:
  explicit Leaders(Index capacity) : capacity_(capacity) {}

  /// No lighter model can enter.
  double threshold() const { return threshold_; }
  void offer(RankedModel model);
  /// Leaves the models in order, heaviest first.
  std::vector<RankedModel>& sorted();

 private:
  Index capacity_;
  double threshold_ = kImpossible;
  std::vector<RankedModel> models_;
};

struct PairSums {
  double product = 0;   ///< of the two coefficients
  double together = 0;  ///< the mass of the models that hold both columns
};

/// Every sum is weighted by mass, in units of exp(log_unit).
struct Average {
  Average(const Space& space, Index leader_count);

  void add(std::span<const int> terms, double log_weight, double log_mass, const Estimate& fit);
  void add(Average other);
  /// Whether a model is too light to change any sum or to lead.
  bool is_negligible(double log_weight) const;
  PairSums& pair(Index first, Index second);

  double log_unit = kImpossible;
  double mass = 0, noise = 0, separated = 0;
  std::vector<double> mean, by_count;
  /// By larger column * mean.size() + smaller column. Of thousands of columns, few pairs ever meet.
  std::unordered_map<Index, PairSums> pairs;
  Leaders leaders;

 private:
  void change_unit(double log_value);
};

}  // namespace occamx::subsets
