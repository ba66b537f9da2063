#pragma once

#include <boost/intrusive/set.hpp>

namespace barkonce {

// A sorted set of objects that something else owns. An object has one IndexLink for each index that it can be
// in, and its key must not change while it is linked.
using IndexLink = boost::intrusive::set_member_hook<boost::intrusive::optimize_size<true>>;

template <class T, IndexLink T::*link, class KeyOf>
using Index = boost::intrusive::set<T, boost::intrusive::member_hook<T, IndexLink, link>,
                                    boost::intrusive::key_of_value<KeyOf>>;

}  // namespace barkonce
