// The k nearest rows seen so far.
#pragma once

#include <algorithm>
#include <limits>
#include <span>

#include "kernels/matrix.hpp"

namespace occamx::knn {

/// The default is an empty place, which every real row beats.
struct Neighbour {
  double distance = kInfinity;
  Index row = std::numeric_limits<Index>::max();

  bool operator<(const Neighbour& other) const {
    return (distance < other.distance) | ((distance == other.distance) & (row < other.row));
  }
};

/// A heap with the worst on top, in places that someone else owns.
class Shortlist {
 public:
  explicit Shortlist(std::span<Neighbour> places) : places_(places) {}

  const Neighbour& worst() const { return places_[0]; }

  void offer(Neighbour candidate) {
    if (!(candidate < worst())) return;
    std::size_t hole = 0;
    for (std::size_t child = 1; child < places_.size(); child = 2 * hole + 1) {
      if (child + 1 < places_.size()) child += places_[child] < places_[child + 1];
      if (!(candidate < places_[child])) break;
      places_[hole] = places_[child];
      hole = child;
    }
    places_[hole] = candidate;
  }

  /// Nearest first. Nothing can be offered afterwards.
  std::span<const Neighbour> sorted() {
    std::sort(places_.begin(), places_.end());
    return places_;
  }

 private:
  std::span<Neighbour> places_;
};

}  // namespace occamx::knn
