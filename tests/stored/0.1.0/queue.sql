BEGIN TRANSACTION;
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('5d91757b-be30-438c-ba0f-7beab0742ddf','1',1798700766000,1798700766000,'suitegate');
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE "durable_object_state" (
    "application_name" TEXT NOT NULL,
    "object_name" TEXT NOT NULL,
    "object_id" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "serialization" TEXT,
    "updated_at" INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY ("application_name", "object_name", "object_id", "key")
);
CREATE TABLE "external_objects" (
    "object_key" TEXT NOT NULL,
    "store_id" TEXT NOT NULL,
    "workflow_uuid" TEXT NOT NULL,
    "created_at" INTEGER NOT NULL,
    PRIMARY KEY ("store_id", "object_key")
);
CREATE TABLE notifications (
    message_uuid TEXT NOT NULL DEFAULT (hex(randomblob(16))) PRIMARY KEY,
    destination_uuid TEXT NOT NULL,
    topic TEXT,
    message TEXT NOT NULL,
    created_at_epoch_ms INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000), "serialization" TEXT DEFAULT NULL, "consumed" BOOLEAN NOT NULL DEFAULT FALSE, consumed_by_function_id INTEGER,
    FOREIGN KEY (destination_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE "operation_outputs" (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    function_name TEXT NOT NULL DEFAULT '',
    output TEXT,
    error TEXT,
    child_workflow_id TEXT,
    started_at_epoch_ms INTEGER,
    completed_at_epoch_ms INTEGER,
    serialization TEXT,
    application_name TEXT DEFAULT NULL,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY (workflow_uuid, function_id)
);
INSERT INTO "operation_outputs" VALUES('catch-up:acme/shop:4112999e78b74ed08c792163c41bde46/1',1,'stages','["catch up","sweep"]',NULL,NULL,1798700767979,1798700767986,'portable_json','suitegate',1798700767000);
INSERT INTO "operation_outputs" VALUES('d48432e8-fb9a-4574-b20e-bd30cfe2648c/1',1,'stages','["bot"]',NULL,NULL,1798700767970,1798700767995,'portable_json','suitegate',1798700768000);
INSERT INTO "operation_outputs" VALUES('missed:acme/shop:run:1000:1/1',1,'stages','["record","bot"]',NULL,NULL,1798700768578,1798700768580,'portable_json','suitegate',1798700768000);
INSERT INTO "operation_outputs" VALUES('d48432e8-fb9a-4574-b20e-bd30cfe2648c/1',2,'stage','["done",""]',NULL,NULL,1798700768001,1798700768638,'portable_json','suitegate',1798700768000);
INSERT INTO "operation_outputs" VALUES('d48432e8-fb9a-4574-b20e-bd30cfe2648c/1',3,'settle','null',NULL,NULL,1798700768640,1798700768642,'portable_json','suitegate',1798700768000);
INSERT INTO "operation_outputs" VALUES('catch-up:acme/shop:4112999e78b74ed08c792163c41bde46/1',2,'stage','["done","Caught up on 1 run and 0 pull requests."]',NULL,NULL,1798700767997,1798700768688,'portable_json','suitegate',1798700768000);
INSERT INTO "operation_outputs" VALUES('missed:acme/shop:run:1000:1/1',2,'stage','["done","Recorded run 1000."]',NULL,NULL,1798700768581,1798700768827,'portable_json','suitegate',1798700768000);
INSERT INTO "operation_outputs" VALUES('catch-up:acme/shop:4112999e78b74ed08c792163c41bde46/1',3,'stage','["done",""]',NULL,NULL,1798700768690,1798700768851,'portable_json','suitegate',1798700768000);
INSERT INTO "operation_outputs" VALUES('catch-up:acme/shop:4112999e78b74ed08c792163c41bde46/1',4,'settle','null',NULL,NULL,1798700768854,1798700768855,'portable_json','suitegate',1798700768000);
INSERT INTO "operation_outputs" VALUES('missed:acme/shop:run:1000:1/1',3,'stage','["done",""]',NULL,NULL,1798700768830,1798700768925,'portable_json','suitegate',1798700768000);
INSERT INTO "operation_outputs" VALUES('missed:acme/shop:run:1000:1/1',4,'settle','null',NULL,NULL,1798700768926,1798700768928,'portable_json','suitegate',1798700768000);
INSERT INTO "operation_outputs" VALUES('033de0c6-c610-4ee8-acd7-627a24611ffb/1',1,'stages','["record","bot"]',NULL,NULL,1798700769042,1798700769044,'portable_json','suitegate',1798700769000);
INSERT INTO "operation_outputs" VALUES('033de0c6-c610-4ee8-acd7-627a24611ffb/1',2,'stage','["done",""]',NULL,NULL,1798700769045,1798700769079,'portable_json','suitegate',1798700769000);
INSERT INTO "operation_outputs" VALUES('033de0c6-c610-4ee8-acd7-627a24611ffb/1',3,'stage','["done",""]',NULL,NULL,1798700769082,1798700769188,'portable_json','suitegate',1798700769000);
INSERT INTO "operation_outputs" VALUES('033de0c6-c610-4ee8-acd7-627a24611ffb/1',4,'settle','null',NULL,NULL,1798700769190,1798700769192,'portable_json','suitegate',1798700769000);
INSERT INTO "operation_outputs" VALUES('ea724e4d-1a7f-4870-87af-cb4c8ddf64f4/1',1,'stages','["plan","bot"]',NULL,NULL,1798700769828,1798700769829,'portable_json','suitegate',1798700769000);
INSERT INTO "operation_outputs" VALUES('ea724e4d-1a7f-4870-87af-cb4c8ddf64f4/1',2,'stage','["done","Planned pull request 1 at 0849415b56: 1 test file to run, in 1 suite."]',NULL,NULL,1798700769830,1798700770191,'portable_json','suitegate',1798700770000);
INSERT INTO "operation_outputs" VALUES('ea724e4d-1a7f-4870-87af-cb4c8ddf64f4/1',3,'stage','["done",""]',NULL,NULL,1798700770193,1798700770288,'portable_json','suitegate',1798700770000);
INSERT INTO "operation_outputs" VALUES('ea724e4d-1a7f-4870-87af-cb4c8ddf64f4/1',4,'settle','null',NULL,NULL,1798700770289,1798700770290,'portable_json','suitegate',1798700770000);
INSERT INTO "operation_outputs" VALUES('11f38b1f-6e12-4342-8f60-66d1b8468ad5/1',1,'stages','["record","bot"]',NULL,NULL,1798700770603,1798700770605,'portable_json','suitegate',1798700770000);
INSERT INTO "operation_outputs" VALUES('11f38b1f-6e12-4342-8f60-66d1b8468ad5/1',2,'stage','["done","Recorded run 1006."]',NULL,NULL,1798700770606,1798700770717,'portable_json','suitegate',1798700770000);
INSERT INTO "operation_outputs" VALUES('11f38b1f-6e12-4342-8f60-66d1b8468ad5/1',3,'stage','["done",""]',NULL,NULL,1798700770719,1798700770796,'portable_json','suitegate',1798700770000);
INSERT INTO "operation_outputs" VALUES('11f38b1f-6e12-4342-8f60-66d1b8468ad5/1',4,'settle','null',NULL,NULL,1798700770797,1798700770799,'portable_json','suitegate',1798700770000);
INSERT INTO "operation_outputs" VALUES('a07ce51c-6f1d-44a9-b03c-d9da44f3c8f0/1',1,'stages','["describe"]',NULL,NULL,1798700770913,1798700770914,'portable_json','suitegate',1798700770000);
INSERT INTO "operation_outputs" VALUES('a07ce51c-6f1d-44a9-b03c-d9da44f3c8f0/1',2,'stage','["done",""]',NULL,NULL,1798700770916,1798700770947,'portable_json','suitegate',1798700770000);
INSERT INTO "operation_outputs" VALUES('a07ce51c-6f1d-44a9-b03c-d9da44f3c8f0/1',3,'settle','null',NULL,NULL,1798700770948,1798700770950,'portable_json','suitegate',1798700770000);
INSERT INTO "operation_outputs" VALUES('4e996145-805f-4e05-b99c-2e2e4fb6e312/1',1,'stages','["bot"]',NULL,NULL,1798700771224,1798700771226,'portable_json','suitegate',1798700771000);
INSERT INTO "operation_outputs" VALUES('4e996145-805f-4e05-b99c-2e2e4fb6e312/1',2,'stage','["done",""]',NULL,NULL,1798700771228,1798700771333,'portable_json','suitegate',1798700771000);
INSERT INTO "operation_outputs" VALUES('4e996145-805f-4e05-b99c-2e2e4fb6e312/1',3,'settle','null',NULL,NULL,1798700771336,1798700771343,'portable_json','suitegate',1798700771000);
INSERT INTO "operation_outputs" VALUES('8d514d9e-074c-448a-a5a6-cb5a28e7484c/1',1,'stages','["bot"]',NULL,NULL,1798700771699,1798700771702,'portable_json','suitegate',1798700771000);
INSERT INTO "operation_outputs" VALUES('8d514d9e-074c-448a-a5a6-cb5a28e7484c/1',2,'stage','["done",""]',NULL,NULL,1798700771704,1798700771867,'portable_json','suitegate',1798700771000);
INSERT INTO "operation_outputs" VALUES('8d514d9e-074c-448a-a5a6-cb5a28e7484c/1',3,'settle','null',NULL,NULL,1798700771869,1798700771874,'portable_json','suitegate',1798700771000);
INSERT INTO "operation_outputs" VALUES('c0304032-55b5-43d0-944d-fa89b49779ac/1',1,'stages','["plan","bot"]',NULL,NULL,1798700772921,1798700772923,'portable_json','suitegate',1798700772000);
INSERT INTO "operation_outputs" VALUES('c0304032-55b5-43d0-944d-fa89b49779ac/1',2,'stage','["done","Planned pull request 2 at 9e6e2b1e20: 1 test file to run, in 1 suite."]',NULL,NULL,1798700772923,1798700773237,'portable_json','suitegate',1798700773000);
INSERT INTO "operation_outputs" VALUES('c0304032-55b5-43d0-944d-fa89b49779ac/1',3,'stage','["done",""]',NULL,NULL,1798700773239,1798700773303,'portable_json','suitegate',1798700773000);
INSERT INTO "operation_outputs" VALUES('c0304032-55b5-43d0-944d-fa89b49779ac/1',4,'settle','null',NULL,NULL,1798700773305,1798700773306,'portable_json','suitegate',1798700773000);
INSERT INTO "operation_outputs" VALUES('081bc07f-459c-49bb-9ab3-c00bbe009b51/1',1,'stages','["record","bot","triage"]',NULL,NULL,1798700773540,1798700773541,'portable_json','suitegate',1798700773000);
INSERT INTO "operation_outputs" VALUES('081bc07f-459c-49bb-9ab3-c00bbe009b51/1',2,'stage','["done","Recorded run 1011."]',NULL,NULL,1798700773542,1798700773648,'portable_json','suitegate',1798700773000);
INSERT INTO "operation_outputs" VALUES('081bc07f-459c-49bb-9ab3-c00bbe009b51/1',3,'stage','["done","`tests/kernel/test_backend.py` is tried on the default branch in http://127.0.0.1:38569/acme/shop/actions/runs/1021."]',NULL,NULL,1798700773649,1798700773895,'portable_json','suitegate',1798700773000);
INSERT INTO "operation_outputs" VALUES('081bc07f-459c-49bb-9ab3-c00bbe009b51/1',4,'stage','["done","Run 1011: broken on main (1)."]',NULL,NULL,1798700773896,1798700774086,'portable_json','suitegate',1798700774000);
INSERT INTO "operation_outputs" VALUES('081bc07f-459c-49bb-9ab3-c00bbe009b51/1',5,'settle','null',NULL,NULL,1798700774088,1798700774089,'portable_json','suitegate',1798700774000);
INSERT INTO "operation_outputs" VALUES('ed3b6166-ac7b-4622-a4a9-4acde3f272a4/1',1,'stages','["plan","bot"]',NULL,NULL,1798700774149,1798700774151,'portable_json','suitegate',1798700774000);
INSERT INTO "operation_outputs" VALUES('ed3b6166-ac7b-4622-a4a9-4acde3f272a4/1',2,'stage','["done","Planned pull request 3 at 151d8c61a7: 1 test file to run, in 1 suite."]',NULL,NULL,1798700774152,1798700774432,'portable_json','suitegate',1798700774000);
INSERT INTO "operation_outputs" VALUES('ed3b6166-ac7b-4622-a4a9-4acde3f272a4/1',3,'stage','["done",""]',NULL,NULL,1798700774433,1798700774507,'portable_json','suitegate',1798700774000);
INSERT INTO "operation_outputs" VALUES('ed3b6166-ac7b-4622-a4a9-4acde3f272a4/1',4,'settle','null',NULL,NULL,1798700774511,1798700774512,'portable_json','suitegate',1798700774000);
INSERT INTO "operation_outputs" VALUES('8e572513-55d9-4266-91ff-81e47e05f2a9/1',1,'stages','["record","bot","triage"]',NULL,NULL,1798700774612,1798700774613,'portable_json','suitegate',1798700774000);
INSERT INTO "operation_outputs" VALUES('8e572513-55d9-4266-91ff-81e47e05f2a9/1',2,'stage','["done","Recorded run 1014."]',NULL,NULL,1798700774614,1798700774708,'portable_json','suitegate',1798700774000);
INSERT INTO "operation_outputs" VALUES('8e572513-55d9-4266-91ff-81e47e05f2a9/1',3,'stage','["done","`tests/kernel/test_backend.py` is tried on the default branch in http://127.0.0.1:38569/acme/shop/actions/runs/1021."]',NULL,NULL,1798700774710,1798700774893,'portable_json','suitegate',1798700774000);
INSERT INTO "operation_outputs" VALUES('8e572513-55d9-4266-91ff-81e47e05f2a9/1',4,'stage','["done","Run 1014: broken on main (1)."]',NULL,NULL,1798700774895,1798700775051,'portable_json','suitegate',1798700775000);
INSERT INTO "operation_outputs" VALUES('8e572513-55d9-4266-91ff-81e47e05f2a9/1',5,'settle','null',NULL,NULL,1798700775053,1798700775054,'portable_json','suitegate',1798700775000);
INSERT INTO "operation_outputs" VALUES('c4ee5a31-a538-4cc9-8d4b-b9b8f8a00ae9/1',1,'stages','["record","bot","triage"]',NULL,NULL,1798700775681,1798700775682,'portable_json','suitegate',1798700775000);
INSERT INTO "operation_outputs" VALUES('c4ee5a31-a538-4cc9-8d4b-b9b8f8a00ae9/1',2,'stage','["done","Recorded run 1021."]',NULL,NULL,1798700775683,1798700775767,'portable_json','suitegate',1798700775000);
INSERT INTO "operation_outputs" VALUES('c4ee5a31-a538-4cc9-8d4b-b9b8f8a00ae9/1',3,'stage','["done","Opened http://127.0.0.1:38569/acme/shop/issues/4 for `tests/kernel/test_backend.py`."]',NULL,NULL,1798700775769,1798700776147,'portable_json','suitegate',1798700776000);
INSERT INTO "operation_outputs" VALUES('c4ee5a31-a538-4cc9-8d4b-b9b8f8a00ae9/1',4,'stage','["done",""]',NULL,NULL,1798700776148,1798700776175,'portable_json','suitegate',1798700776000);
INSERT INTO "operation_outputs" VALUES('c4ee5a31-a538-4cc9-8d4b-b9b8f8a00ae9/1',5,'settle','null',NULL,NULL,1798700776176,1798700776178,'portable_json','suitegate',1798700776000);
INSERT INTO "operation_outputs" VALUES('be5464e0-c0ae-40c4-b4fa-a6a39eb95d3c/1',1,'stages','["bot"]',NULL,NULL,1798700776291,1798700776292,'portable_json','suitegate',1798700776000);
INSERT INTO "operation_outputs" VALUES('be5464e0-c0ae-40c4-b4fa-a6a39eb95d3c/1',2,'stage','["done",""]',NULL,NULL,1798700776293,1798700776309,'portable_json','suitegate',1798700776000);
INSERT INTO "operation_outputs" VALUES('be5464e0-c0ae-40c4-b4fa-a6a39eb95d3c/1',3,'settle','null',NULL,NULL,1798700776311,1798700776312,'portable_json','suitegate',1798700776000);
INSERT INTO "operation_outputs" VALUES('f291fe9b-9cb9-4258-ae2a-5dabbd53042a/1',1,'stages','["bot"]',NULL,NULL,1798700776444,1798700776445,'portable_json','suitegate',1798700776000);
INSERT INTO "operation_outputs" VALUES('f291fe9b-9cb9-4258-ae2a-5dabbd53042a/1',2,'stage','["done",""]',NULL,NULL,1798700776446,1798700776461,'portable_json','suitegate',1798700776000);
INSERT INTO "operation_outputs" VALUES('f291fe9b-9cb9-4258-ae2a-5dabbd53042a/1',3,'settle','null',NULL,NULL,1798700776463,1798700776464,'portable_json','suitegate',1798700776000);
INSERT INTO "operation_outputs" VALUES('aa5fa102-dc72-487f-b090-341091b74a00/1',1,'stages','["plan","bot"]',NULL,NULL,1798700776755,1798700776757,'portable_json','suitegate',1798700776000);
INSERT INTO "operation_outputs" VALUES('aa5fa102-dc72-487f-b090-341091b74a00/1',2,'stage','["done","Planned pull request 5 at e0ca6de9ed: 1 test file to run, in 1 suite."]',NULL,NULL,1798700776758,1798700777050,'portable_json','suitegate',1798700777000);
INSERT INTO "operation_outputs" VALUES('aa5fa102-dc72-487f-b090-341091b74a00/1',3,'stage','["done",""]',NULL,NULL,1798700777051,1798700777113,'portable_json','suitegate',1798700777000);
INSERT INTO "operation_outputs" VALUES('aa5fa102-dc72-487f-b090-341091b74a00/1',4,'settle','null',NULL,NULL,1798700777114,1798700777116,'portable_json','suitegate',1798700777000);
INSERT INTO "operation_outputs" VALUES('2a82631e-4286-4d67-94ce-c35cf55de63e/1',1,'stages','["bot"]',NULL,NULL,1798700777213,1798700777214,'portable_json','suitegate',1798700777000);
INSERT INTO "operation_outputs" VALUES('2a82631e-4286-4d67-94ce-c35cf55de63e/1',2,'stage','["done","Answered `/rerun-test test_backend.py` on pull request 5."]',NULL,NULL,1798700777215,1798700777342,'portable_json','suitegate',1798700777000);
INSERT INTO "operation_outputs" VALUES('2a82631e-4286-4d67-94ce-c35cf55de63e/1',3,'settle','null',NULL,NULL,1798700777343,1798700777344,'portable_json','suitegate',1798700777000);
INSERT INTO "operation_outputs" VALUES('9b396f77-19fc-4995-8035-fa28503c0378/1',1,'stages','["bot"]',NULL,NULL,1798700777520,1798700777521,'portable_json','suitegate',1798700777000);
INSERT INTO "operation_outputs" VALUES('9b396f77-19fc-4995-8035-fa28503c0378/1',2,'stage','["done",""]',NULL,NULL,1798700777522,1798700777537,'portable_json','suitegate',1798700777000);
INSERT INTO "operation_outputs" VALUES('9b396f77-19fc-4995-8035-fa28503c0378/1',3,'settle','null',NULL,NULL,1798700777538,1798700777540,'portable_json','suitegate',1798700777000);
INSERT INTO "operation_outputs" VALUES('79969ae9-15e6-4a77-945d-0af7548c079e/1',1,'stages','["record","bot"]',NULL,NULL,1798700777977,1798700777978,'portable_json','suitegate',1798700777000);
INSERT INTO "operation_outputs" VALUES('79969ae9-15e6-4a77-945d-0af7548c079e/1',2,'stage','["done","Recorded run 1034."]',NULL,NULL,1798700777979,1798700778076,'portable_json','suitegate',1798700778000);
INSERT INTO "operation_outputs" VALUES('79969ae9-15e6-4a77-945d-0af7548c079e/1',3,'stage','["done","Brought the replies to reruns up to date. Noted in issue 4 that pull request 5 passes."]',NULL,NULL,1798700778078,1798700778191,'portable_json','suitegate',1798700778000);
INSERT INTO "operation_outputs" VALUES('79969ae9-15e6-4a77-945d-0af7548c079e/1',4,'settle','null',NULL,NULL,1798700778193,1798700778195,'portable_json','suitegate',1798700778000);
INSERT INTO "operation_outputs" VALUES('e804bdfa-0f5e-4f2f-96bc-0cb77196a6ec/1',1,'stages','["describe"]',NULL,NULL,1798700778434,1798700778435,'portable_json','suitegate',1798700778000);
INSERT INTO "operation_outputs" VALUES('e804bdfa-0f5e-4f2f-96bc-0cb77196a6ec/1',2,'stage','["done",""]',NULL,NULL,1798700778437,1798700778465,'portable_json','suitegate',1798700778000);
INSERT INTO "operation_outputs" VALUES('e804bdfa-0f5e-4f2f-96bc-0cb77196a6ec/1',3,'settle','null',NULL,NULL,1798700778466,1798700778468,'portable_json','suitegate',1798700778000);
INSERT INTO "operation_outputs" VALUES('f00ca3d2-5756-4069-9f40-7e5740e5710b/1',1,'stages','["bot"]',NULL,NULL,1798700778742,1798700778743,'portable_json','suitegate',1798700778000);
INSERT INTO "operation_outputs" VALUES('f00ca3d2-5756-4069-9f40-7e5740e5710b/1',2,'stage','["done","`tests/kernel/test_backend.py` is tried on the default branch in http://127.0.0.1:38569/acme/shop/actions/runs/1038."]',NULL,NULL,1798700778744,1798700778930,'portable_json','suitegate',1798700778000);
INSERT INTO "operation_outputs" VALUES('f00ca3d2-5756-4069-9f40-7e5740e5710b/1',3,'settle','null',NULL,NULL,1798700778931,1798700778932,'portable_json','suitegate',1798700778000);
INSERT INTO "operation_outputs" VALUES('abe115e9-7775-4edc-893c-acc6364b9028/1',1,'stages','["record","bot"]',NULL,NULL,1798700779348,1798700779349,'portable_json','suitegate',1798700779000);
INSERT INTO "operation_outputs" VALUES('abe115e9-7775-4edc-893c-acc6364b9028/1',2,'stage','["done","Recorded run 1038."]',NULL,NULL,1798700779351,1798700779438,'portable_json','suitegate',1798700779000);
INSERT INTO "operation_outputs" VALUES('abe115e9-7775-4edc-893c-acc6364b9028/1',3,'stage','["done","Closed http://127.0.0.1:38569/acme/shop/issues/4: it passes at 33568dc265."]',NULL,NULL,1798700779440,1798700779904,'portable_json','suitegate',1798700779000);
INSERT INTO "operation_outputs" VALUES('abe115e9-7775-4edc-893c-acc6364b9028/1',4,'settle','null',NULL,NULL,1798700779906,1798700779909,'portable_json','suitegate',1798700779000);
INSERT INTO "operation_outputs" VALUES('ec86432e-7f1b-4462-80c6-2700575b745f/1',1,'stages','["bot"]',NULL,NULL,1798700780118,1798700780119,'portable_json','suitegate',1798700780000);
INSERT INTO "operation_outputs" VALUES('ec86432e-7f1b-4462-80c6-2700575b745f/1',2,'stage','["done",""]',NULL,NULL,1798700780120,1798700780137,'portable_json','suitegate',1798700780000);
INSERT INTO "operation_outputs" VALUES('ec86432e-7f1b-4462-80c6-2700575b745f/1',3,'settle','null',NULL,NULL,1798700780139,1798700780141,'portable_json','suitegate',1798700780000);
INSERT INTO "operation_outputs" VALUES('b533940f-629b-4b1e-b392-6bbd7bd7423b/1',1,'stages','["bot"]',NULL,NULL,1798700780270,1798700780271,'portable_json','suitegate',1798700780000);
INSERT INTO "operation_outputs" VALUES('b533940f-629b-4b1e-b392-6bbd7bd7423b/1',2,'stage','["done",""]',NULL,NULL,1798700780272,1798700780292,'portable_json','suitegate',1798700780000);
INSERT INTO "operation_outputs" VALUES('b533940f-629b-4b1e-b392-6bbd7bd7423b/1',3,'settle','null',NULL,NULL,1798700780293,1798700780294,'portable_json','suitegate',1798700780000);
CREATE TABLE queues (
    queue_id TEXT PRIMARY KEY DEFAULT (hex(randomblob(16))),
    name TEXT NOT NULL UNIQUE,
    concurrency INTEGER,
    worker_concurrency INTEGER,
    rate_limit_max INTEGER,
    rate_limit_period_sec REAL,
    priority_enabled BOOLEAN NOT NULL DEFAULT FALSE,
    partition_queue BOOLEAN NOT NULL DEFAULT FALSE,
    polling_interval_sec REAL NOT NULL DEFAULT 1.0,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL, "partition_concurrency" INTEGER DEFAULT NULL, "partition_worker_concurrency" INTEGER DEFAULT NULL, "partition_rate_limit_max" INTEGER DEFAULT NULL, "partition_rate_limit_period_sec" REAL DEFAULT NULL);
INSERT INTO "queues" VALUES('0393A14713AF81E1E9811741C823DC30','events',NULL,4,NULL,NULL,1,0,1.0,1798700766000,1798700766922,'suitegate',NULL,NULL,NULL,NULL);
INSERT INTO "queues" VALUES('4908ECD4F8302BFE689C560D94701BC7','commands',NULL,2,NULL,NULL,1,0,1.0,1798700766000,1798700766930,'suitegate',NULL,NULL,NULL,NULL);
CREATE TABLE streams (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    "offset" INTEGER NOT NULL, function_id INTEGER NOT NULL DEFAULT 0, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key, "offset"),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events_history (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, function_id, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_input (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    inputs TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_input" VALUES('d48432e8-fb9a-4574-b20e-bd30cfe2648c/1','{"namedArgs":{},"positionalArgs":["d48432e8-fb9a-4574-b20e-bd30cfe2648c",1]}',1798700767000);
INSERT INTO "workflow_input" VALUES('catch-up:acme/shop:4112999e78b74ed08c792163c41bde46/1','{"namedArgs":{},"positionalArgs":["catch-up:acme/shop:4112999e78b74ed08c792163c41bde46",1]}',1798700767000);
INSERT INTO "workflow_input" VALUES('missed:acme/shop:run:1000:1/1','{"namedArgs":{},"positionalArgs":["missed:acme/shop:run:1000:1",1]}',1798700768000);
INSERT INTO "workflow_input" VALUES('033de0c6-c610-4ee8-acd7-627a24611ffb/1','{"namedArgs":{},"positionalArgs":["033de0c6-c610-4ee8-acd7-627a24611ffb",1]}',1798700769000);
INSERT INTO "workflow_input" VALUES('ea724e4d-1a7f-4870-87af-cb4c8ddf64f4/1','{"namedArgs":{},"positionalArgs":["ea724e4d-1a7f-4870-87af-cb4c8ddf64f4",1]}',1798700769000);
INSERT INTO "workflow_input" VALUES('11f38b1f-6e12-4342-8f60-66d1b8468ad5/1','{"namedArgs":{},"positionalArgs":["11f38b1f-6e12-4342-8f60-66d1b8468ad5",1]}',1798700770000);
INSERT INTO "workflow_input" VALUES('a07ce51c-6f1d-44a9-b03c-d9da44f3c8f0/1','{"namedArgs":{},"positionalArgs":["a07ce51c-6f1d-44a9-b03c-d9da44f3c8f0",1]}',1798700770000);
INSERT INTO "workflow_input" VALUES('4e996145-805f-4e05-b99c-2e2e4fb6e312/1','{"namedArgs":{},"positionalArgs":["4e996145-805f-4e05-b99c-2e2e4fb6e312",1]}',1798700771000);
INSERT INTO "workflow_input" VALUES('8d514d9e-074c-448a-a5a6-cb5a28e7484c/1','{"namedArgs":{},"positionalArgs":["8d514d9e-074c-448a-a5a6-cb5a28e7484c",1]}',1798700771000);
INSERT INTO "workflow_input" VALUES('c0304032-55b5-43d0-944d-fa89b49779ac/1','{"namedArgs":{},"positionalArgs":["c0304032-55b5-43d0-944d-fa89b49779ac",1]}',1798700772000);
INSERT INTO "workflow_input" VALUES('081bc07f-459c-49bb-9ab3-c00bbe009b51/1','{"namedArgs":{},"positionalArgs":["081bc07f-459c-49bb-9ab3-c00bbe009b51",1]}',1798700773000);
INSERT INTO "workflow_input" VALUES('ed3b6166-ac7b-4622-a4a9-4acde3f272a4/1','{"namedArgs":{},"positionalArgs":["ed3b6166-ac7b-4622-a4a9-4acde3f272a4",1]}',1798700774000);
INSERT INTO "workflow_input" VALUES('8e572513-55d9-4266-91ff-81e47e05f2a9/1','{"namedArgs":{},"positionalArgs":["8e572513-55d9-4266-91ff-81e47e05f2a9",1]}',1798700774000);
INSERT INTO "workflow_input" VALUES('c4ee5a31-a538-4cc9-8d4b-b9b8f8a00ae9/1','{"namedArgs":{},"positionalArgs":["c4ee5a31-a538-4cc9-8d4b-b9b8f8a00ae9",1]}',1798700775000);
INSERT INTO "workflow_input" VALUES('be5464e0-c0ae-40c4-b4fa-a6a39eb95d3c/1','{"namedArgs":{},"positionalArgs":["be5464e0-c0ae-40c4-b4fa-a6a39eb95d3c",1]}',1798700776000);
INSERT INTO "workflow_input" VALUES('f291fe9b-9cb9-4258-ae2a-5dabbd53042a/1','{"namedArgs":{},"positionalArgs":["f291fe9b-9cb9-4258-ae2a-5dabbd53042a",1]}',1798700776000);
INSERT INTO "workflow_input" VALUES('aa5fa102-dc72-487f-b090-341091b74a00/1','{"namedArgs":{},"positionalArgs":["aa5fa102-dc72-487f-b090-341091b74a00",1]}',1798700776000);
INSERT INTO "workflow_input" VALUES('2a82631e-4286-4d67-94ce-c35cf55de63e/1','{"namedArgs":{},"positionalArgs":["2a82631e-4286-4d67-94ce-c35cf55de63e",1]}',1798700777000);
INSERT INTO "workflow_input" VALUES('9b396f77-19fc-4995-8035-fa28503c0378/1','{"namedArgs":{},"positionalArgs":["9b396f77-19fc-4995-8035-fa28503c0378",1]}',1798700777000);
INSERT INTO "workflow_input" VALUES('79969ae9-15e6-4a77-945d-0af7548c079e/1','{"namedArgs":{},"positionalArgs":["79969ae9-15e6-4a77-945d-0af7548c079e",1]}',1798700777000);
INSERT INTO "workflow_input" VALUES('e804bdfa-0f5e-4f2f-96bc-0cb77196a6ec/1','{"namedArgs":{},"positionalArgs":["e804bdfa-0f5e-4f2f-96bc-0cb77196a6ec",1]}',1798700778000);
INSERT INTO "workflow_input" VALUES('f00ca3d2-5756-4069-9f40-7e5740e5710b/1','{"namedArgs":{},"positionalArgs":["f00ca3d2-5756-4069-9f40-7e5740e5710b",1]}',1798700778000);
INSERT INTO "workflow_input" VALUES('abe115e9-7775-4edc-893c-acc6364b9028/1','{"namedArgs":{},"positionalArgs":["abe115e9-7775-4edc-893c-acc6364b9028",1]}',1798700779000);
INSERT INTO "workflow_input" VALUES('ec86432e-7f1b-4462-80c6-2700575b745f/1','{"namedArgs":{},"positionalArgs":["ec86432e-7f1b-4462-80c6-2700575b745f",1]}',1798700780000);
INSERT INTO "workflow_input" VALUES('b533940f-629b-4b1e-b392-6bbd7bd7423b/1','{"namedArgs":{},"positionalArgs":["b533940f-629b-4b1e-b392-6bbd7bd7423b",1]}',1798700780000);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_output" VALUES('d48432e8-fb9a-4574-b20e-bd30cfe2648c/1','null',NULL,1798700768000);
INSERT INTO "workflow_output" VALUES('catch-up:acme/shop:4112999e78b74ed08c792163c41bde46/1','null',NULL,1798700768000);
INSERT INTO "workflow_output" VALUES('missed:acme/shop:run:1000:1/1','null',NULL,1798700768000);
INSERT INTO "workflow_output" VALUES('033de0c6-c610-4ee8-acd7-627a24611ffb/1','null',NULL,1798700769000);
INSERT INTO "workflow_output" VALUES('ea724e4d-1a7f-4870-87af-cb4c8ddf64f4/1','null',NULL,1798700770000);
INSERT INTO "workflow_output" VALUES('11f38b1f-6e12-4342-8f60-66d1b8468ad5/1','null',NULL,1798700770000);
INSERT INTO "workflow_output" VALUES('a07ce51c-6f1d-44a9-b03c-d9da44f3c8f0/1','null',NULL,1798700770000);
INSERT INTO "workflow_output" VALUES('4e996145-805f-4e05-b99c-2e2e4fb6e312/1','null',NULL,1798700771000);
INSERT INTO "workflow_output" VALUES('8d514d9e-074c-448a-a5a6-cb5a28e7484c/1','null',NULL,1798700771000);
INSERT INTO "workflow_output" VALUES('c0304032-55b5-43d0-944d-fa89b49779ac/1','null',NULL,1798700773000);
INSERT INTO "workflow_output" VALUES('081bc07f-459c-49bb-9ab3-c00bbe009b51/1','null',NULL,1798700774000);
INSERT INTO "workflow_output" VALUES('ed3b6166-ac7b-4622-a4a9-4acde3f272a4/1','null',NULL,1798700774000);
INSERT INTO "workflow_output" VALUES('8e572513-55d9-4266-91ff-81e47e05f2a9/1','null',NULL,1798700775000);
INSERT INTO "workflow_output" VALUES('c4ee5a31-a538-4cc9-8d4b-b9b8f8a00ae9/1','null',NULL,1798700776000);
INSERT INTO "workflow_output" VALUES('be5464e0-c0ae-40c4-b4fa-a6a39eb95d3c/1','null',NULL,1798700776000);
INSERT INTO "workflow_output" VALUES('f291fe9b-9cb9-4258-ae2a-5dabbd53042a/1','null',NULL,1798700776000);
INSERT INTO "workflow_output" VALUES('aa5fa102-dc72-487f-b090-341091b74a00/1','null',NULL,1798700777000);
INSERT INTO "workflow_output" VALUES('2a82631e-4286-4d67-94ce-c35cf55de63e/1','null',NULL,1798700777000);
INSERT INTO "workflow_output" VALUES('9b396f77-19fc-4995-8035-fa28503c0378/1','null',NULL,1798700777000);
INSERT INTO "workflow_output" VALUES('79969ae9-15e6-4a77-945d-0af7548c079e/1','null',NULL,1798700778000);
INSERT INTO "workflow_output" VALUES('e804bdfa-0f5e-4f2f-96bc-0cb77196a6ec/1','null',NULL,1798700778000);
INSERT INTO "workflow_output" VALUES('f00ca3d2-5756-4069-9f40-7e5740e5710b/1','null',NULL,1798700778000);
INSERT INTO "workflow_output" VALUES('abe115e9-7775-4edc-893c-acc6364b9028/1','null',NULL,1798700779000);
INSERT INTO "workflow_output" VALUES('ec86432e-7f1b-4462-80c6-2700575b745f/1','null',NULL,1798700780000);
INSERT INTO "workflow_output" VALUES('b533940f-629b-4b1e-b392-6bbd7bd7423b/1','null',NULL,1798700780000);
CREATE TABLE workflow_schedules (
    schedule_id TEXT PRIMARY KEY,
    schedule_name TEXT NOT NULL UNIQUE,
    workflow_name TEXT NOT NULL,
    workflow_class_name TEXT,
    schedule TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'ACTIVE',
    context TEXT NOT NULL
, "last_fired_at" TEXT DEFAULT NULL, "automatic_backfill" BOOLEAN NOT NULL DEFAULT FALSE, "cron_timezone" TEXT DEFAULT NULL, "queue_name" TEXT DEFAULT NULL, "application_name" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL, "queue_partition_key" TEXT DEFAULT NULL);
CREATE TABLE workflow_status (
    workflow_uuid TEXT PRIMARY KEY,
    status TEXT,
    name TEXT,
    authenticated_user TEXT,
    assumed_role TEXT,
    authenticated_roles TEXT,
    request TEXT,
    output TEXT,
    error TEXT,
    executor_id TEXT,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    application_version TEXT,
    application_id TEXT,
    class_name TEXT DEFAULT NULL,
    config_name TEXT DEFAULT NULL,
    recovery_attempts INTEGER DEFAULT 0,
    queue_name TEXT,
    workflow_timeout_ms INTEGER,
    workflow_deadline_epoch_ms INTEGER,
    inputs TEXT,
    started_at_epoch_ms INTEGER,
    deduplication_id TEXT,
    priority INTEGER NOT NULL DEFAULT 0
, queue_partition_key TEXT, forked_from TEXT, "owner_xid" TEXT DEFAULT NULL, "parent_workflow_id" TEXT DEFAULT NULL, "serialization" TEXT DEFAULT NULL, "delay_until_epoch_ms" BIGINT DEFAULT NULL, "was_forked_from" BOOLEAN NOT NULL DEFAULT FALSE, "rate_limited" BOOLEAN NOT NULL DEFAULT FALSE, "completed_at" BIGINT, "attributes" TEXT, "schedule_name" TEXT, "debounce_deadline_epoch_ms" BIGINT DEFAULT NULL, "is_debounced" BOOLEAN NOT NULL DEFAULT FALSE, "application_name" TEXT DEFAULT NULL, "creator_xid" TEXT DEFAULT NULL, "suspend_key" TEXT DEFAULT NULL, "archive_pending" BOOLEAN DEFAULT NULL, "result_waiter_ids" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL);
INSERT INTO "workflow_status" VALUES('d48432e8-fb9a-4574-b20e-bd30cfe2648c/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700767000,1798700768000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700767000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700768000,'null',NULL,NULL,0,'suitegate','d07a9477-f797-4f6e-a5e1-1eb25f5dca24',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('catch-up:acme/shop:4112999e78b74ed08c792163c41bde46/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700767000,1798700768000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700767000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700768000,'null',NULL,NULL,0,'suitegate','5aaebf2f-7ac1-456b-91ac-63f154065b77',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('missed:acme/shop:run:1000:1/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700768000,1798700768000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700768000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700768000,'null',NULL,NULL,0,'suitegate','1675941e-15f6-4618-ac62-e0cc795fce8b',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('033de0c6-c610-4ee8-acd7-627a24611ffb/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700769000,1798700769000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700769000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700769000,'null',NULL,NULL,0,'suitegate','b12fdd08-14e0-4bbd-9545-5387c119cefd',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('ea724e4d-1a7f-4870-87af-cb4c8ddf64f4/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700769000,1798700770000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700769000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700770000,'null',NULL,NULL,0,'suitegate','594e0a03-607f-4c6d-b12d-0560cd9f99bc',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('11f38b1f-6e12-4342-8f60-66d1b8468ad5/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700770000,1798700770000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700770000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700770000,'null',NULL,NULL,0,'suitegate','dabb951c-227f-4915-b487-ce88ae981721',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('a07ce51c-6f1d-44a9-b03c-d9da44f3c8f0/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700770000,1798700770000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700770000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700770000,'null',NULL,NULL,0,'suitegate','b50724f5-de01-4280-b171-396d622660d8',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('4e996145-805f-4e05-b99c-2e2e4fb6e312/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700771000,1798700771000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700771000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700771000,'null',NULL,NULL,0,'suitegate','c15bc23b-48ef-4699-9a57-68dd8934fea2',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('8d514d9e-074c-448a-a5a6-cb5a28e7484c/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700771000,1798700771000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700771000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700771000,'null',NULL,NULL,0,'suitegate','533dc83d-74d8-47d3-9e27-d724fe7f2c0c',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('c0304032-55b5-43d0-944d-fa89b49779ac/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700772000,1798700773000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700772000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700773000,'null',NULL,NULL,0,'suitegate','e249dd86-65e7-4fe7-b1b4-29b537eb03e1',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('081bc07f-459c-49bb-9ab3-c00bbe009b51/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700773000,1798700774000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700773000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700774000,'null',NULL,NULL,0,'suitegate','e188f907-3563-4b38-953e-2ee3405d0b4b',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('ed3b6166-ac7b-4622-a4a9-4acde3f272a4/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700774000,1798700774000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700774000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700774000,'null',NULL,NULL,0,'suitegate','af130820-c674-46d5-8490-f3f1d53a4af4',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('8e572513-55d9-4266-91ff-81e47e05f2a9/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700774000,1798700775000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700774000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700775000,'null',NULL,NULL,0,'suitegate','5dc72297-bde4-4765-957e-62e483892a1d',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('c4ee5a31-a538-4cc9-8d4b-b9b8f8a00ae9/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700775000,1798700776000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700775000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700776000,'null',NULL,NULL,0,'suitegate','ee8ccce5-9262-48b6-b377-4e2f158b22e8',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('be5464e0-c0ae-40c4-b4fa-a6a39eb95d3c/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700776000,1798700776000,'1','',NULL,NULL,1,'commands',NULL,NULL,NULL,1798700776000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700776000,'null',NULL,NULL,0,'suitegate','303fe6b4-08aa-4cb6-85a6-758d0d124dd5',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('f291fe9b-9cb9-4258-ae2a-5dabbd53042a/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700776000,1798700776000,'1','',NULL,NULL,1,'commands',NULL,NULL,NULL,1798700776000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700776000,'null',NULL,NULL,0,'suitegate','280157b7-150d-4803-baf3-84786c072c1c',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('aa5fa102-dc72-487f-b090-341091b74a00/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700776000,1798700777000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700776000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700777000,'null',NULL,NULL,0,'suitegate','fbb0e81e-6a73-4be1-89f8-6d17c619e4e4',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('2a82631e-4286-4d67-94ce-c35cf55de63e/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700777000,1798700777000,'1','',NULL,NULL,1,'commands',NULL,NULL,NULL,1798700777000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700777000,'null',NULL,NULL,0,'suitegate','47ac95a1-1dae-48ce-8590-1054669150f9',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('9b396f77-19fc-4995-8035-fa28503c0378/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700777000,1798700777000,'1','',NULL,NULL,1,'commands',NULL,NULL,NULL,1798700777000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700777000,'null',NULL,NULL,0,'suitegate','6400b085-7f57-48b5-abb6-e0185b0b65b1',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('79969ae9-15e6-4a77-945d-0af7548c079e/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700777000,1798700778000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700777000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700778000,'null',NULL,NULL,0,'suitegate','1886ffcc-99d3-4a61-81ad-ec8a3ef81609',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('e804bdfa-0f5e-4f2f-96bc-0cb77196a6ec/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700778000,1798700778000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700778000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700778000,'null',NULL,NULL,0,'suitegate','3bee1428-dff1-4ac5-aaa5-df3e783604de',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('f00ca3d2-5756-4069-9f40-7e5740e5710b/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700778000,1798700778000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700778000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700778000,'null',NULL,NULL,0,'suitegate','9a5b2c3a-839a-4590-80a4-c57ea86eac42',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('abe115e9-7775-4edc-893c-acc6364b9028/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700779000,1798700779000,'1','',NULL,NULL,1,'events',NULL,NULL,NULL,1798700779000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700779000,'null',NULL,NULL,0,'suitegate','a358078b-0d51-4e5b-9487-016fe9e7bac4',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('ec86432e-7f1b-4462-80c6-2700575b745f/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700780000,1798700780000,'1','',NULL,NULL,1,'commands',NULL,NULL,NULL,1798700780000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700780000,'null',NULL,NULL,0,'suitegate','3e504b96-af9c-4809-98f3-0365a23e35c7',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('b533940f-629b-4b1e-b392-6bbd7bd7423b/1','SUCCESS','delivery',NULL,NULL,NULL,NULL,NULL,NULL,'4112999e78b74ed08c792163c41bde46',1798700780000,1798700780000,'1','',NULL,NULL,1,'commands',NULL,NULL,NULL,1798700780000,NULL,0,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798700780000,'null',NULL,NULL,0,'suitegate','656f20c8-05bc-4b2f-86f1-3fced877bf51',NULL,NULL,NULL,NULL,NULL);
CREATE INDEX workflow_status_created_at_index ON workflow_status (created_at);
CREATE INDEX idx_workflow_topic ON notifications (destination_uuid, topic);
CREATE INDEX "idx_workflow_status_delayed" ON "workflow_status" ("delay_until_epoch_ms") WHERE status = 'DELAYED';
CREATE INDEX "idx_workflow_status_forked_from" ON "workflow_status" ("forked_from") WHERE "forked_from" IS NOT NULL;
CREATE INDEX "idx_workflow_status_parent_workflow_id" ON "workflow_status" ("parent_workflow_id") WHERE "parent_workflow_id" IS NOT NULL;
CREATE UNIQUE INDEX "uq_workflow_status_dedup_id" ON "workflow_status" ("queue_name", "deduplication_id") WHERE "deduplication_id" IS NOT NULL;
CREATE INDEX "idx_workflow_status_pending" ON "workflow_status" ("created_at") WHERE "status" = 'PENDING';
CREATE INDEX "idx_workflow_status_failed" ON "workflow_status" ("status", "created_at") WHERE "status" IN ('ERROR', 'CANCELLED', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED');
CREATE INDEX "idx_workflow_status_rate_limited" ON "workflow_status" ("queue_name", "started_at_epoch_ms") WHERE "rate_limited" = TRUE;
CREATE INDEX "idx_workflow_status_completed_at" ON "workflow_status" ("completed_at") WHERE "completed_at" IS NOT NULL;
CREATE INDEX "idx_workflow_status_started_at" ON "workflow_status" ("started_at_epoch_ms") WHERE "started_at_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_workflow_status_schedule_name" ON "workflow_status" ("schedule_name") WHERE "schedule_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_owner_version"
    ON application_versions ("application_name", "version_name")
    WHERE "application_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_unclaimed_version"
    ON application_versions ("version_name")
    WHERE "application_name" IS NULL;
CREATE INDEX idx_workflow_input_retention
    ON workflow_input (retention_timestamp);
CREATE INDEX idx_workflow_output_retention
    ON workflow_output (retention_timestamp);
CREATE INDEX idx_operation_outputs_retention
    ON operation_outputs (retention_timestamp);
CREATE INDEX "idx_workflow_status_in_flight_v2" ON "workflow_status" ("queue_name", "status", "priority", "created_at", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING');
CREATE INDEX "idx_workflow_status_partition_dequeue_v3" ON "workflow_status" ("queue_name", "status", "queue_partition_key", "priority", "created_at", "workflow_uuid", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING') AND "queue_partition_key" IS NOT NULL;
CREATE INDEX "idx_operation_outputs_completed_at_function_name_v2" ON "operation_outputs" ("completed_at_epoch_ms", "function_name", "application_name");
CREATE INDEX "idx_application_versions_timestamp" ON "application_versions" ("version_timestamp" DESC);
CREATE INDEX "idx_application_versions_owner_timestamp" ON "application_versions" ("application_name", "version_timestamp" DESC);
CREATE INDEX "idx_workflow_status_suspended" ON "workflow_status" ("delay_until_epoch_ms") WHERE "status" = 'SUSPENDED';
CREATE INDEX "idx_workflow_status_deadline_v2" ON "workflow_status" ("workflow_deadline_epoch_ms") WHERE "status" IN ('ENQUEUED', 'PENDING', 'DELAYED', 'SUSPENDED') AND "workflow_deadline_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_external_objects_store_created_at" ON "external_objects" ("store_id", "created_at");
CREATE INDEX "idx_workflow_status_archive_pending" ON "workflow_status" ("application_name", "completed_at", "workflow_uuid") WHERE "archive_pending" IS TRUE;
CREATE INDEX "idx_workflow_status_object" ON "workflow_status" ("object_name", "created_at", "application_name") WHERE "object_name" IS NOT NULL;
CREATE INDEX "idx_workflow_status_object_id" ON "workflow_status" ("object_id", "created_at", "application_name") WHERE "object_id" IS NOT NULL;
COMMIT;
