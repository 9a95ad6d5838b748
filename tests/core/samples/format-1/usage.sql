BEGIN TRANSACTION;
CREATE TABLE alerts (subject TEXT, kind TEXT, period TEXT NOT NULL, PRIMARY KEY (subject, kind));
INSERT INTO "alerts" VALUES('zai/9eadd535a149/GLM-5.3','low','500016');
CREATE TABLE calls (
    at REAL NOT NULL, provider TEXT NOT NULL, key_id TEXT NOT NULL, kind TEXT NOT NULL,
    origin TEXT NOT NULL, outcome TEXT NOT NULL, latency_seconds REAL NOT NULL, cost REAL,
    tokens INTEGER, instead_of TEXT
);
INSERT INTO "calls" VALUES(1800014400.0,'tavily','2bdfbb05be31','search','user','ok',2.58630999996967148035e-03,2.0,NULL,NULL);
INSERT INTO "calls" VALUES(1800014400.0,'tavily','2bdfbb05be31','search','user','outage',1.9252400006735115312e-03,0.0,NULL,NULL);
INSERT INTO "calls" VALUES(1800014400.0,'baidu','50e74e607cb8','search','user','ok',6.08224499956122599542e-03,1.0,NULL,'tavily:outage');
CREATE TABLE holds (
    provider TEXT, key_id TEXT, cause TEXT NOT NULL, until REAL NOT NULL, strikes INTEGER NOT NULL,
    PRIMARY KEY (provider, key_id)
);
INSERT INTO "holds" VALUES('tavily','*','outage',1800014415.0,1);
CREATE TABLE hosts (
    dsh_home TEXT, profile TEXT, seen_at REAL NOT NULL, report TEXT NOT NULL,
    PRIMARY KEY (dsh_home, profile)
);
INSERT INTO "hosts" VALUES('/dsh','sdk',1800013800.0,'{"profile":"sdk","defaults":{"search":"deepseek-official","fetch":"http"},"environment_keys":{},"variables":{},"catalogue":{"providers":[{"id":"relay","name":"Relay","address":"http://127.0.0.1:41953/v1","models":[{"id":"plain","name":"Plain","efforts":{}},{"id":"thinker","name":"Thinker","efforts":{"minimal":"minimal","high":"high"}}],"named_key":"RELAY_KEY","usual_keys":[],"may_go_without_key":true,"has_oauth":false,"headers":[],"is_redacted":false}],"default":{"provider":"relay","model":"plain","effort":null},"conversation":null},"proxy":null}');
CREATE TABLE imported_months (
    provider TEXT, month TEXT, calls INTEGER NOT NULL, PRIMARY KEY (provider, month)
);
INSERT INTO "imported_months" VALUES('tavily','2027-01',7);
CREATE TABLE reading_requests (at REAL NOT NULL, provider TEXT NOT NULL, key_id TEXT NOT NULL);
INSERT INTO "reading_requests" VALUES(1800013800.0,'tavily','2bdfbb05be31');
INSERT INTO "reading_requests" VALUES(1800013800.0,'zai','9eadd535a149');
CREATE TABLE readings (
    provider TEXT, key_id TEXT, asked_at REAL, read_at REAL, account TEXT, failure TEXT,
    PRIMARY KEY (provider, key_id)
);
INSERT INTO "readings" VALUES('zai','9eadd535a149',1800013800.0,1800013800.0,'{"balances":[{"label":"GLM-5.3","unit":"tokens","remaining":450000.0,"limit":3000000.0,"resets_at":"2027-01-15T23:59:59Z","spent_by":[""],"rate":0,"period_hours":23.99972222222222},{"label":"GLM-5.3-Flash","unit":"tokens","remaining":5000000.0,"limit":5000000.0,"resets_at":"2027-01-15T23:59:59Z","spent_by":[""],"rate":0,"period_hours":23.99972222222222}],"plans":[{"name":"ZCode Start Plan","status":"active","ends_at":"2027-03-14T04:53:20Z","renews":false,"grants":[]}],"cycle_hours":23.99972222222222,"has_no_plan":false}',NULL);
INSERT INTO "readings" VALUES('tavily','2bdfbb05be31',1800013800.0,1800013800.0,'{"balances":[{"label":"Researcher","unit":"credits","remaining":660.0,"limit":1000.0,"resets_at":"2027-02-01T00:00:00Z","spent_by":[""],"rate":1,"period_hours":720}],"plans":[],"cycle_hours":null,"has_no_plan":false}',NULL);
CREATE TABLE workers (id TEXT PRIMARY KEY, dsh_home TEXT NOT NULL, profile TEXT NOT NULL);
CREATE INDEX calls_by_provider ON calls (provider, at);
CREATE INDEX calls_by_origin ON calls (origin, kind, at);
COMMIT;
PRAGMA user_version = 1;
