//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// A prefetch never faults, so a target of None needs no test.
TEXT ·PrefetchTargets(SB), NOSPLIT, $0-76
	MOVQ outlines_base+0(FP), AX
	MOVQ all_base+24(FP), SI
	MOVQ all_len+32(FP), R11
	MOVQ ranges_base+48(FP), DI
	MOVQ ranges_len+56(FP), CX
	MOVL mostOfEach+72(FP), BX

nextRange:
	DECQ    CX
	JLT     done
	MOVL    Edges_First(DI), R8
	MOVL    Edges_End(DI), R9
	ADDQ    $Edges__size, DI
	LEAQ    (R8)(BX*1), R10
	CMPQ    R10, R9
	CMOVQLT R10, R9
	CMPQ    R11, R9
	CMOVQLT R11, R9

nextEdge:
	CMPQ       R8, R9
	JGE        nextRange
	MOVL       Edge_To(SI)(R8*Edge__size), DX
	PREFETCHT0 (AX)(DX*4)
	INCQ       R8
	JMP        nextEdge

done:
	RET
