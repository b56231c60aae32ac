/* Keeping a process's resident memory to what it goes on using. */
#ifndef LIB_BASE_RESIDENT_H
#define LIB_BASE_RESIDENT_H

/*
 * Unmap the pages of code and constants that are resident so far; those that
 * are needed come back from the page cache.  Loading libcurl's thirty libraries
 * touches megabytes that are never used again.
 */
void resident_trim(void);

#endif
