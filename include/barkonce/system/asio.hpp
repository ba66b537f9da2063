#pragma once

// Include this before any of Asio or Beast.
#include <boost/asio/detail/config.hpp>

// Asio wakes a timerfd "at once" by giving it an absolute time long past, which libfaketime turns into an
// invalid one, and the loop sleeps for ever. Without it, timers are epoll's own timeout.
#undef BOOST_ASIO_HAS_TIMERFD
