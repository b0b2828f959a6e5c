// Looks for modes that hold almost none of the weight yet.
//
// At a low power of the likelihood a narrow mode is too light to attract particles, and at a high
// one it is too small to hit. But early on, the best point on its slopes is already better than all
// its neighbours. A few draws around each such point, batch after batch, climb to the top.
#pragma once

#include "kernels/evidence/particles.hpp"

namespace occamx::evidence {

class Climbers {
 public:
  explicit Climbers(Index dims) : summits_{dims} {}

  /// Small Gaussians on the local maxima among this batch and the earlier maxima. Their weights are
  /// the shares of the next batch that they ask for.
  Mixture advance(const Batch& batch);

  /// How many maxima of the first batch stood out too far to be chance.
  Index clear_modes() const { return clear_modes_.value_or(0); }

 private:
  Batch summits_;
  std::optional<Index> clear_modes_;
};

}  // namespace occamx::evidence
