ALTER TABLE universe.issuer_answers ADD last_filed_on date;
