// Portable vector types, for the loops where a benchmark shows that a plain one is slower.
// Include this from kernel sources only: the width follows the compiler flags.
#pragma once

#include <cstdint>
#include <cstring>

namespace occamx::simd {

#ifdef __AVX2__
inline constexpr int kBytes = 32;
#else
inline constexpr int kBytes = 16;
#endif

template <class T>
inline constexpr int kLanes = kBytes / sizeof(T);

// Through a struct, because GCC drops the attribute from an alias template in some contexts.
template <class T>
struct VectorOf {
  using Type [[gnu::vector_size(kBytes)]] = T;
};

template <class T>
using Vector = typename VectorOf<T>::Type;

using Doubles = Vector<double>;
using Floats = Vector<float>;

template <class T>
Vector<T> load(const T* source) {
  Vector<T> values;
  std::memcpy(&values, source, kBytes);
  return values;
}

template <class T>
void store(T* target, Vector<T> values) {
  std::memcpy(target, &values, kBytes);
}

template <class T>
Vector<T> broadcast(T value) {
  return value - Vector<T>{};
}

template <class V>
auto sum(V values) {
  auto total = values[0];
  for (unsigned lane = 1; lane < sizeof(V) / sizeof(total); ++lane) total += values[lane];
  return total;
}

}  // namespace occamx::simd
