// Keeps a Gaussian mixture fitted to weighted particles as their target moves.
#pragma once

#include "kernels/evidence/particles.hpp"

namespace occamx::evidence {

/// The free parameters of one component.
constexpr double component_size(Index dims) { return 1 + dims * (dims + 3) / 2.0; }

struct Adapted {
  Proposal proposal;
  Index settled;  ///< How many components have earned their place.
};

/// Refits `fit`, merges the components that do not earn their parameters, and starts new ones
/// where its proposal falls short.
Adapted adapt(Mixture& fit, const Particles& particles, const Values& weights,
              const Mixture& extras, Workers& workers);

}  // namespace occamx::evidence
