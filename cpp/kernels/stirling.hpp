#pragma once

namespace occamx {

/// log gamma(x) less (x - 1/2) log x - x + log(2 pi) / 2. It is right to 2e-16 from x = 16 on.
inline double stirling_tail(double x) {
  const double r = 1 / x, r2 = r * r;
  return r * (1. / 12 - r2 * (1. / 360 - r2 * (1. / 1260 - r2 * (1. / 1680 - r2 / 1188))));
}

}  // namespace occamx
