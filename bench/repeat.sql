\if :is_new
\set is_new 0
:first;
\endif
:statement;
