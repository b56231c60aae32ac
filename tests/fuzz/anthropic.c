/* Streams of Anthropic Messages. */
#include "tests/fuzz/provider.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_provider(API_ANTHROPIC, data, size);
}
