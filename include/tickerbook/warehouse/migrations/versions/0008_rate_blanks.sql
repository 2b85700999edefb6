ALTER TABLE rates.datasets ADD COLUMN republishes text;
COMMENT ON COLUMN rates.datasets.republishes IS
    'The dataset whose values this one passes on. It fills that one''s missing days, and never a point left blank.';
UPDATE rates.datasets SET republishes = 'ust_par' WHERE dataset = 'fred';

CREATE TABLE rates.blank_days (
    dataset       text NOT NULL REFERENCES rates.datasets,
    subject       text NOT NULL REFERENCES rates.subjects ON UPDATE CASCADE,
    kind          text NOT NULL,
    business_date date NOT NULL,
    recorded_at   timestamptz NOT NULL,
    PRIMARY KEY (dataset, subject, kind, business_date)
);
CALL ops.describe('rates.blank_days', 'Internal. The days that a publisher listed for a curve, with every point blank.');
