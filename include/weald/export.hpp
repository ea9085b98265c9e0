#pragma once

// Symbol visibility. A shared library build exports only the symbols declared with WEALD_API.

#define WEALD_API __attribute__((visibility("default")))
