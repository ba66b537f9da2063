#pragma once

#include <memory>

namespace barkonce {

// An immutable value whose copies share one allocation, also between threads. It is never null.
template <class T>
class Shared {
 public:
  Shared() = default;
  Shared(T value) : value_(std::make_shared<const T>(std::move(value))) {}

  const T& operator*() const {
    static const T empty;
    return value_ ? *value_ : empty;
  }
  const T* operator->() const { return &**this; }

 private:
  std::shared_ptr<const T> value_;
};

}  // namespace barkonce
