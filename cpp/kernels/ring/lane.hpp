// One lane of the input, and where its filled copy goes.
#pragma once

#include <cmath>

#include "kernels/matrix.hpp"

namespace occamx::ring {

template <class T>
struct Lane {
  const T* values;
  Index stride;
  T* target;
  Index target_stride;
  Index length;

  T operator[](Index i) const { return values[i * stride]; }
  T& out(Index i) const { return target[i * target_stride]; }
  bool missing(Index i) const { return std::isnan((*this)[i]); }

  Index next_observed(Index i, Index end) const {
    while (i < end && missing(i)) ++i;
    return i;
  }

  void set(Index begin, Index end, T value) const {
    for (Index i = begin; i < end; ++i) out(i) = value;
  }
};

}  // namespace occamx::ring
