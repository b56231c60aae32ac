/* Putting a letter and its accent together. */
#ifndef LIB_TEXT_COMPOSE_H
#define LIB_TEXT_COMPOSE_H

#include <stdint.h>

/* The one character that is the same as these two, or 0. */
uint32_t compose(uint32_t base, uint32_t mark);

#endif
