//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// A prefetch never faults, so a target of None needs no test.
TEXT ·PrefetchTargets(SB), NOSPLIT, $0-76
	MOVD  outlines_base+0(FP), R0
	MOVD  all_base+24(FP), R1
	MOVD  all_len+32(FP), R2
	MOVD  ranges_base+48(FP), R3
	MOVD  ranges_len+56(FP), R4
	MOVWU mostOfEach+72(FP), R5
	MOVD  $Edge__size, R6

nextRange:
	SUBS  $1, R4
	BLT   done
	MOVWU Edges_First(R3), R7
	MOVWU Edges_End(R3), R8
	ADD   $Edges__size, R3
	ADD   R5, R7, R9
	CMP   R8, R9
	CSEL  LT, R9, R8, R8
	CMP   R8, R2
	CSEL  LT, R2, R8, R8

nextEdge:
	CMP   R8, R7
	BGE   nextRange
	MADD  R6, R1, R7, R9
	MOVWU Edge_To(R9), R9
	ADD   R9<<2, R0, R9
	PRFM  (R9), PLDL1KEEP
	ADD   $1, R7
	B     nextEdge

done:
	RET
