PRAGMA journal_mode = WAL;
BEGIN TRANSACTION;
CREATE TABLE alerts (subject TEXT, kind TEXT, period TEXT NOT NULL, PRIMARY KEY (subject, kind));
CREATE TABLE calls (
    at REAL NOT NULL, provider TEXT NOT NULL, key_id TEXT NOT NULL, kind TEXT NOT NULL,
    origin TEXT NOT NULL, outcome TEXT NOT NULL, latency_seconds REAL NOT NULL, cost REAL,
    tokens INTEGER, instead_of TEXT
);
INSERT INTO "calls" VALUES(1798622400.0,'tavily','4bbbe9af0e58','search','dsh','ok',1.56242227999882743461e-01,1.0,NULL,NULL);
INSERT INTO "calls" VALUES(1798622400.0,'tavily','','search','dsh','cached',0.0,0.0,NULL,NULL);
INSERT INTO "calls" VALUES(1798623600.0,'tavily','4bbbe9af0e58','search','user','ok',2.59591800022462848573e-03,1.0,NULL,NULL);
INSERT INTO "calls" VALUES(1798623600.0,'tavily','4bbbe9af0e58','fetch','dsh','ok',2.63910200010286644101e-03,0.2,NULL,NULL);
INSERT INTO "calls" VALUES(1798797600.0,'tavily','4bbbe9af0e58','search','dsh','ok',1.88454099998125457204e-03,1.0,NULL,NULL);
INSERT INTO "calls" VALUES(1798797600.0,'tavily','','search','dsh','cached',0.0,0.0,NULL,NULL);
INSERT INTO "calls" VALUES(1798798800.0,'tavily','4bbbe9af0e58','search','user','ok',1.87431500035017961636e-03,1.0,NULL,NULL);
INSERT INTO "calls" VALUES(1798798800.0,'tavily','4bbbe9af0e58','fetch','dsh','ok',1.59909699959825957193e-03,0.2,NULL,NULL);
INSERT INTO "calls" VALUES(1798972800.0,'tavily','4bbbe9af0e58','search','dsh','ok',1.45733599993036477826e-03,1.0,NULL,NULL);
INSERT INTO "calls" VALUES(1798972800.0,'tavily','','search','dsh','cached',0.0,0.0,NULL,NULL);
INSERT INTO "calls" VALUES(1798974000.0,'tavily','4bbbe9af0e58','search','user','ok',1.36606000023675733245e-03,1.0,NULL,NULL);
INSERT INTO "calls" VALUES(1798974000.0,'tavily','4bbbe9af0e58','fetch','dsh','ok',1.18065499964359332807e-03,0.2,NULL,NULL);
INSERT INTO "calls" VALUES(1799146800.0,'baidu','50e74e607cb8','search','test','ok',3.21952500007682829163e-03,1.0,NULL,NULL);
INSERT INTO "calls" VALUES(1799148000.0,'tavily','4bbbe9af0e58','search','dsh','outage',1.37636599993129493668e-03,0.0,NULL,NULL);
INSERT INTO "calls" VALUES(1799148000.0,'baidu','50e74e607cb8','search','dsh','ok',1.19642799973007640801e-03,1.0,NULL,'tavily:outage');
INSERT INTO "calls" VALUES(1799149200.0,'tavily','4bbbe9af0e58','search','dsh','outage',1.29193000020677573047e-03,0.0,NULL,NULL);
INSERT INTO "calls" VALUES(1799149200.0,'baidu','50e74e607cb8','search','dsh','outage',1.23671800020019873045e-03,0.0,NULL,'tavily:outage');
INSERT INTO "calls" VALUES(1799149200.0,'default','','search','dsh','ok',7.5,NULL,NULL,'tavily:outage baidu:outage');
INSERT INTO "calls" VALUES(1799150400.0,'tavily','4bbbe9af0e58','search','dsh','bad_key',2.09106700003758305683e-03,0.0,NULL,NULL);
INSERT INTO "calls" VALUES(1799150400.0,'tavily','8c94238c003c','search','dsh','ok',1.01819299970884458161e-03,1.0,NULL,NULL);
CREATE TABLE holds (
    provider TEXT, key_id TEXT, cause TEXT NOT NULL, until REAL NOT NULL, strikes INTEGER NOT NULL,
    PRIMARY KEY (provider, key_id)
);
INSERT INTO "holds" VALUES('baidu','*','outage',1799149215.0,1);
INSERT INTO "holds" VALUES('tavily','4bbbe9af0e58','bad_key',1799154000.0,1);
CREATE TABLE hosts (
    dsh_home TEXT, profile TEXT, seen_at REAL NOT NULL, report TEXT NOT NULL,
    PRIMARY KEY (dsh_home, profile)
);
CREATE TABLE imported_months (
    provider TEXT, month TEXT, calls INTEGER NOT NULL, PRIMARY KEY (provider, month)
);
CREATE TABLE reading_requests (at REAL NOT NULL, provider TEXT NOT NULL, key_id TEXT NOT NULL);
INSERT INTO "reading_requests" VALUES(1799150400.0,'tavily','4bbbe9af0e58');
INSERT INTO "reading_requests" VALUES(1799150400.0,'tavily','8c94238c003c');
INSERT INTO "reading_requests" VALUES(1799150400.0,'tavily','906dd20a87d5');
CREATE TABLE readings (
    provider TEXT, key_id TEXT, asked_at REAL, read_at REAL, account TEXT, failure TEXT,
    PRIMARY KEY (provider, key_id)
);
INSERT INTO "readings" VALUES('tavily','4bbbe9af0e58',1799150400.0,NULL,NULL,'bad_key');
INSERT INTO "readings" VALUES('tavily','8c94238c003c',1799150400.0,1799150400.0,'{"balances":[{"label":"Researcher","unit":"credits","remaining":653.0,"limit":1000.0,"resets_at":"2027-02-01T00:00:00Z","spent_by":[""],"rate":1,"period_hours":720}],"plans":[],"cycle_hours":null,"has_no_plan":false}',NULL);
INSERT INTO "readings" VALUES('tavily','906dd20a87d5',1799150400.0,1799150400.0,'{"balances":[{"label":"Researcher","unit":"credits","remaining":653.0,"limit":1000.0,"resets_at":"2027-02-01T00:00:00Z","spent_by":[""],"rate":1,"period_hours":720}],"plans":[],"cycle_hours":null,"has_no_plan":false}',NULL);
CREATE TABLE workers (id TEXT PRIMARY KEY, dsh_home TEXT NOT NULL, profile TEXT NOT NULL);
CREATE INDEX calls_by_provider ON calls (provider, at);
CREATE INDEX calls_by_origin ON calls (origin, kind, at);
COMMIT;
PRAGMA user_version = 1;
