SELECT count(:expression) FROM :table;
