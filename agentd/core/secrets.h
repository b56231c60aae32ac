#include "agentd/secrets.h"
