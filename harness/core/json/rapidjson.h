// The parts of RapidJSON that we use.
#pragma once

// Version 1.1.0 adds to a null pointer to learn that a buffer must grow. Clang's sanitizer objects.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/memorystream.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/reader.h>
#ifdef __clang__
#pragma clang attribute pop
#endif
