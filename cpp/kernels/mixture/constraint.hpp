// The maximisation step of EM: the likeliest covariances of a given structure.
#pragma once

#include "kernels/mixture/model.hpp"
#include "kernels/workers.hpp"

namespace occamx::mixture {

/// Five structures have no closed form. Each call continues the search from the last one's answer,
/// so it never lowers the likelihood and a few inner steps are enough.
class Constraint {
 public:
  /// Continues from `start` if that already has the structure.
  Constraint(Structure structure, const Mixture& start, Workers& workers);

  /// Replaces unconstrained covariances, diagonal if the structure is. False if they are singular.
  bool impose(Mixture& moments);

 private:
  bool on_own_axes(Mixture& moments);
  bool on_common_axes(Mixture& moments);
  void find_common_axes(const Mixture& mixture);
  bool share_volume_and_shape(Mixture& mixture);
  bool share_shape(Mixture& mixture);

  Structure structure_;
  Workers* workers_;
  Values axes_;     // one set in all, or one a component
  Values volumes_;  // relative to the shared shape
};

}  // namespace occamx::mixture
