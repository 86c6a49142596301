"""One small network, written by hand in each format. P(C=yes) is 177/500."""

BIF = """network n { property author = "a; b"; }
variable A { type discrete [2] { yes, no }; } // a comment
variable B { type discrete [2] { yes, no }; }
variable C { type discrete [2] { yes, no }; }
probability (A) { table 0.2, 0.8; }
probability (B) { table 0.7, 0.3; }
probability (C | A, B) { (no, no) 0.1, 0.9; (yes, no) .6, .4; (no, yes) .3, .7; (yes, yes) .9, .1; }
"""
NET = """net { name = "50% ; {x}"; }
node A { states = ("yes" "no"); } % a comment
discrete node B { label = "b \\" b"; states = ("yes" "no"); position = (1 2); }
node C { states = ("yes" "no"); }
potential (A) { data = (0.2 0.8); experience = (3); }
potential (B |) { data = (0.7 0.3); }
potential (C | A B) { data = (((0.9 0.1) % A=yes
  (0.6 0.4)) ((0.3 0.7) (0.1 0.9))); }
"""
DNE = """// ~->[DNET-1]->~
bnet n { visual V1 { nodefont = font {shape= "Arial"; size= 10;}; };
define node Switch { kind = NATURE; discrete = TRUE; states = (yes, no); };
node A (Switch) { parents = (); probs = (0.2, 0.8); };
node B (Switch) { probs = /* yes */ (0.7); };
node C (Switch) { parents = (A, B); probs = // yes no ;
  (0.9, 0.1, 0.6, 0.4, 0.3, 0.7, 0.1, 0.9); visual V1 { link 1 { path = ((1, 2), (3, 4)); }; }; };
};
"""
OUTCOMES = "<OUTCOME>yes</OUTCOME><OUTCOME>no</OUTCOME>"
XMLBIF = f"""<?xml version="1.0"?>
<BIF VERSION="0.3"><NETWORK><NAME>n</NAME>
{"".join(f"<VARIABLE><NAME>{v}</NAME>{OUTCOMES}</VARIABLE>" for v in "ABC")}
<DEFINITION><FOR>A</FOR><TABLE>0.2 0.8</TABLE></DEFINITION>
<DEFINITION><FOR>B</FOR><TABLE>0.7 0.3</TABLE></DEFINITION>
<DEFINITION><FOR>C</FOR><GIVEN>A</GIVEN><GIVEN>B</GIVEN>
<TABLE>.9 .1 <!-- a comment --> .6 .4 .3 .7 .1 .9</TABLE></DEFINITION>
</NETWORK></BIF>
"""
STATES = '<state id="yes"/><state id="no"/>'
XDSL = f"""<?xml version="1.0" encoding="ISO-8859-1"?>
<smile version="1.0" id="n"><nodes>
<cpt id="A">{STATES}<probabilities>0.2 0.8</probabilities></cpt>
<cpt id="B">{STATES}<probabilities>0.7 0.3</probabilities></cpt>
<cpt id="C">{STATES}<parents>A B</parents>
<probabilities>.9 .1 .6 .4 .3 .7 .1 .9</probabilities></cpt>
<deterministic id="D">{STATES}<parents>A</parents>
<resultingstates>no yes</resultingstates></deterministic>
<noisymax id="E">{STATES}<parents>A B</parents><strengths>0 1 1 0</strengths>
<parameters>.8 .2 0 1 .5 .5 0 1 .1 .9</parameters></noisymax>
</nodes></smile>
"""
DSC = """belief network "n"
node A { type : discrete [ 2 ] = { "yes", "no" }; }
node B { name : "The; b"; type : discrete [ 2 ] = { "yes", "no" }; position : (10, 20); }
node C { type : discrete [ 2 ] = { "yes", "no" }; } // the child
probability ( A ) { 0.2, 0.8; }
probability ( B ) { 0.7, 0.3; }
probability ( C | A, B ) {
  (0, 0) : 0.9, 0.1;
  (1, 0) : 0.3, 0.7;
  (0, 1) : 0.6, 0.4;
  (1, 1) : 0.1, 0.9;
}
"""
BN = """var A, B, C in {yes, no}
P(A) = 0.2  P(B) = [7/10, 3/10]
P(C | A, B) = no, no: 0.1  yes, no: {yes: .6, no: .4}  no, yes: 0.3  else: 0.9
for t in 1..2 { P(X[t] | A) = noisy_or(A: 0.5, leak: 0.1) }
define D = X[1] xor not (X[2] or A = no)
"""
UAI = "BAYES\n3\n2 2 2\n3\n1 0\n1 1\n3 0 1 2\n2 .2 .8\n2 .7 .3\n8 .9 .1 .6 .4 .3 .7 .1 .9 # end\n"
CNF = "c t wmc\nc 1 A\nc 2 B\np cnf 2 2\nc p weight 1 0.2 0\nc p weight -1 0.8 0\n1 -2 0\n1 2 0\n"

NAMED = {"bif": BIF, "net": NET, "dne": DNE, "dsc": DSC, "xml": XMLBIF, "xdsl": XDSL, "bn": BN}
ALL = {**NAMED, "uai": UAI, "cnf": CNF}
