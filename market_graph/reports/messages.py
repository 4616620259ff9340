"""The grammar of a visit message. This module alone decides that one is bad, and why."""

from market_graph.read.line import EXPECTED, MAX_ID
from market_graph.reports.load import Grammar

_DATE = r"\d{4}(?:-\d\d?-|/\d\d?/)\d\d?"
_CLOCK = r"(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?"
_ZONE = r" ?(?:[Zz]|UTC|[-+](?:[01]\d|2[0-3])(?::?[0-5]\d)?)?"

SCHEMA = rf"""
CREATE TABLE loaded (
    bad BOOLEAN, creates BOOLEAN, visit VARCHAR, time TIMESTAMP,
    reader VARCHAR, document VARCHAR,     -- of a create
    engaged DECIMAL(18, 6), done BOOLEAN  -- of an update
);

-- The engine's own cast takes 06/07/17 for the year 6, so it is given only what has the year first.
CREATE MACRO utc(stamp) AS CASE
    WHEN stamp LIKE '2___-__-__T__:__:__.___Z' AND NOT contains(stamp, 'T24')
        THEN try_cast(stamp AS TIMESTAMP)
    WHEN regexp_full_match(stamp, ' *{_DATE}(?:[ Tt]{_CLOCK}{_ZONE})? *')
        THEN make_timestamp(epoch_us(try_cast(
            regexp_replace(translate(upper(trim(stamp)), ',', '.'), ' ?(?:Z|UTC)$| ([-+])', '\1')
            AS TIMESTAMPTZ
        )))
END;

-- The engine reads any JSON value as the type asked for: [1] as text, true as the number 1. Each
-- CASE settles the usual value cheaply, and parses the line again only if a doubt is left.
CREATE MACRO type_of(text, key) AS json_type(text, '$.visit.' || key);
CREATE MACRO opens_nest(id) AS ascii(id) IN (ascii('['), ascii('{{'));
CREATE MACRO id_of(text, key, id) AS CASE  -- data frames save the id 7 as 7.0
    WHEN suffix(id, '.0') THEN if(type_of(text, key) = 'DOUBLE', id[:-3], id)
    ELSE id
END;
CREATE MACRO id_fault(text, key, id) AS CASE
    WHEN id IS NULL THEN key || ' is missing'
    WHEN strlen(id) BETWEEN 6 AND {MAX_ID} AND ascii(id) > ascii(' ') AND NOT opens_nest(id)
        THEN NULL
    WHEN id < '!' AND NOT regexp_matches(id, '\S') THEN key || ' is empty'
    WHEN length(id) > {MAX_ID}
        THEN key || ' ' || shown(id) || ' is past the limit of {MAX_ID} characters'
    WHEN id NOT IN ('true', 'false') AND NOT opens_nest(id) THEN NULL
    WHEN type_of(text, key) <> 'VARCHAR' THEN key || ' ' || shown(id) || ' is not text or a number'
END;
CREATE MACRO number_fault(text, key, number) AS CASE
    WHEN number > 0 AND number < 1e9 AND number <> 1 THEN NULL
    WHEN number = 0 AND NOT contains(text, 'false') THEN NULL
    WHEN number = 1 AND NOT contains(text, 'true') THEN NULL
    WHEN number IN (0, 1) AND type_of(text, key) <> 'BOOLEAN' THEN NULL
    ELSE key || ' ' || coalesce(shown(text ->> ('$.visit.' || key)) || CASE
        WHEN number < 0 THEN ' is negative'
        WHEN number > 1 AND isfinite(number) THEN ' is past the limit of 10^9'
        ELSE ' is not a number'
    END, 'is missing')
END;
"""

_QUERY = f"""
WITH decoded AS (
    -- A failed parse is slow, so the lines of a file of another kind are not even tried.
    SELECT *, if(contains(text, '"messageType"'), try(from_json(text, '{{
        "messageType": "VARCHAR", "visit": {{
        "id": "VARCHAR", "userId": "VARCHAR", "documentId": "VARCHAR", "createdAt": "VARCHAR",
        "engagedTime": "DOUBLE", "completion": "DOUBLE", "updatedAt": "VARCHAR"
    }}}}')), NULL) AS message
    FROM lines
    WHERE if(text >= '!', true, regexp_matches(text, '\\S'))
), fields AS (
    SELECT *, message.messageType, unnest(message.visit) FROM decoded
), typed AS (
    SELECT *,
        CASE messageType
            WHEN 'VisitCreate' THEN true
            WHEN 'VisitUpdate' THEN false
            ELSE CASE lower(trim(messageType))
                WHEN 'visitcreate' THEN true
                WHEN 'visitupdate' THEN false
            END
        END AS creates,
        if(creates, createdAt, updatedAt) AS stamp
    FROM fields
), parsed AS (
    SELECT *, utc(stamp) AS time FROM typed
)
SELECT *,
    id_of(text, 'id', id) AS visit,
    id_of(text, 'userId', userId) AS reader,
    id_of(text, 'documentId', documentId) AS document,
    try_cast(engagedTime AS DECIMAL(18, 6)) AS engaged,
    completion > 0.999 AS done,
    CASE
        WHEN creates IS NULL THEN CASE
            WHEN messageType IS NOT NULL
                THEN 'messageType ' || shown(messageType) || ' is not VisitCreate or VisitUpdate'
            WHEN json_valid(text) AND ltrim(text) ^@ '{{' THEN 'messageType is missing'
            ELSE 'the line is not a JSON object; {EXPECTED}'
        END
        WHEN time IS NULL OR time < '0001-01-01' OR time > now()::TIMESTAMP + INTERVAL 366 DAYS
        THEN if(creates, 'createdAt ', 'updatedAt ') || CASE
            WHEN stamp IS NULL THEN 'is missing'
            WHEN time > now() THEN shown(stamp) || ' is over a year ahead of the clock'
            ELSE shown(stamp) || ' is not a possible date with the year first,'
                || ' such as 2024-03-01T09:00:00Z'
        END
        ELSE coalesce(id_fault(text, 'id', id), CASE
            WHEN creates THEN coalesce(
                id_fault(text, 'userId', userId), id_fault(text, 'documentId', documentId))
            ELSE coalesce(
                number_fault(text, 'engagedTime', engagedTime),
                number_fault(text, 'completion', completion))
        END)
    END AS cause
FROM parsed
"""

MESSAGES = Grammar("loaded", "creates, visit, time, reader, document, engaged, done", _QUERY, {})
