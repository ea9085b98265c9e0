// The only source of the shared object that the conformance tests load.

#include <weald/weald.h>

// This reference keeps the linker from dropping the dependency on a shared weald library.
const char* (*const weald_module_get_version)(void) = weald_get_version;
