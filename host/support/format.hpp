// Include this instead of <format>, and with <print>. In C++23 mode libstdc++ instantiates its
// formatter in every file that formats, which takes over 3 s each; this instantiates it once.
#pragma once

#include <format>
#include <string_view>

#if _GLIBCXX_RELEASE == 16  // The name is internal to libstdc++, so each release must be checked.
extern template std::format_context::iterator std::__format::__do_vformat_to<char, 1>(
    std::format_context::iterator, std::string_view, std::format_context&);
#endif
