#pragma once

// The reductions. Each takes an element to a `Value`, joins two of those in either order, and makes
// its `Result` of one.

#include <limits>

#include "core/ordering.h"
#include "plan/functions/arithmetic.h"

namespace foothill::cuda {

template <typename Key>
constexpr Key lowest_key = std::numeric_limits<Key>::min();
template <typename Key>
constexpr Key highest_key = std::numeric_limits<Key>::max();

/// Keeps the highest of integer keys, which are inverted for a minimum.
template <typename T>
struct Extreme {
  using Element = T;
  using Value = OrderKey<T>;
  using Result = T;

  /// All ones for a minimum.
  Value inversion;

  FOOTHILL_PORTABLE Value identity() const { return lowest_key<Value>; }
  FOOTHILL_PORTABLE Value join(Value a, Value b) const { return a > b ? a : b; }

  FOOTHILL_PORTABLE Value take(T element, int64_t /*position*/) const {
    if constexpr (FloatNumber<T>) {
      const Value bits = std::bit_cast<Signed>(element);
      const bool is_nan = (bits & highest_key<Signed>) > infinity_bits<T>;
      return is_nan ? highest_key<Value> : in_order(bits) ^ inversion;
    } else {
      return order_key(element) ^ inversion;
    }
  }

  FOOTHILL_PORTABLE T result(Value value) const {
    const Value key = value ^ inversion;
    if constexpr (FloatNumber<T>) {
      return std::bit_cast<T>(value == highest_key<Value> ? highest_key<Signed>
                                                          : static_cast<Signed>(in_order(key)));
    } else if constexpr (std::unsigned_integral<T> && sizeof(T) == sizeof(Value)) {
      return key ^ lowest_key<Value>;
    } else {
      return cast<T>(key);
    }
  }

 private:
  using Signed = std::conditional_t<sizeof(T) == 2, int16_t, Value>;

  /// Its own inverse. Unlike `order_key`, it puts -0 below +0.
  FOOTHILL_PORTABLE static Value in_order(Value bits) {
    return bits < 0 ? bits ^ highest_key<Signed> : bits;
  }
};

struct Ranked {
  int64_t key;
  int64_t position;
};

template <typename T>
struct FirstExtreme {
  using Element = T;
  using Value = Ranked;
  using Result = int64_t;

  OrderKey<T> inversion;

  FOOTHILL_PORTABLE Value identity() const { return {lowest_key<int64_t>, highest_key<int64_t>}; }
  FOOTHILL_PORTABLE Value join(Value a, Value b) const {
    return a.key > b.key || (a.key == b.key && a.position < b.position) ? a : b;
  }
  FOOTHILL_PORTABLE Value take(T element, int64_t position) const {
    return {order_key(element, highest_key<OrderKey<T>> ^ inversion) ^ inversion, position};
  }
  FOOTHILL_PORTABLE int64_t result(Value value) const { return value.position; }
};

/// A sum or a product.
template <typename T>
struct Total {
  using Element = T;
  using Value = std::conditional_t<FloatNumber<T>, double, int64_t>;
  using Result = Value;

  bool multiplies;

  FOOTHILL_PORTABLE Value identity() const { return multiplies ? 1 : 0; }
  FOOTHILL_PORTABLE Value join(Value a, Value b) const {
    return multiplies ? function::Multiply::apply(a, b) : function::Add::apply(a, b);
  }
  FOOTHILL_PORTABLE Value take(T element, int64_t /*position*/) const {
    return cast<Value>(element);
  }
  FOOTHILL_PORTABLE Value result(Value value) const { return value; }
};

/// There is no wider type, so what each addition rounds away is kept beside the sum.
template <>
struct Total<double> {
  using Element = double;
  struct Value {
    double rounded;
    double lost;
  };
  using Result = double;

  bool multiplies;

  FOOTHILL_PORTABLE Value identity() const { return {multiplies ? 1.0 : 0.0, 0}; }
  FOOTHILL_PORTABLE Value join(Value a, Value b) const {
    if (multiplies) return {a.rounded * b.rounded, 0};
    const double sum = a.rounded + b.rounded;
    const double part_of_b = sum - a.rounded;
    return {sum, (a.rounded - (sum - part_of_b)) + (b.rounded - part_of_b) + (a.lost + b.lost)};
  }
  FOOTHILL_PORTABLE Value take(double element, int64_t /*position*/) const { return {element, 0}; }
  FOOTHILL_PORTABLE double result(Value value) const {
    return multiplies || function::is_nan(value.lost) ? value.rounded : value.rounded + value.lost;
  }
};

/// Takes the values that a first pass of `Fold` has left.
template <typename Fold>
struct Continued : Fold {
  using Element = typename Fold::Value;

  FOOTHILL_PORTABLE Element take(Element value, int64_t /*position*/) const { return value; }
};

}  // namespace foothill::cuda
