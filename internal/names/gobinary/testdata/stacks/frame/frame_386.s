#include "textflag.h"

TEXT ·Pointer(SB), NOSPLIT|NOFRAME, $0-4
	MOVL $0, ret+0(FP)
	RET
