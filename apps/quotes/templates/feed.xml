<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ base_url }}/apps/quotes/feed.xml</id>
  <title>Quote of the day</title>
  <updated>{{ updated }}T00:00:00Z</updated>
  <link rel="self" href="{{ base_url }}/apps/quotes/feed.xml"/>
  <link href="{{ base_url }}/apps/quotes"/>
  <author><name>Quotes</name></author>
  {% if !credit.is_empty() %}<rights>{{ credit }}</rights>{% endif %}
  {% for daily in days %}
  <entry>
    <id>{{ base_url }}{{ daily.quote.permalink() }}#{{ daily.date }}</id>
    <title>{{ daily.quote.full_citation() }}</title>
    <updated>{{ daily.date }}T00:00:00Z</updated>
    <link href="{{ base_url }}{{ daily.quote.permalink() }}"/>
    <content type="text">{{ daily.quote.text("text") }}</content>
  </entry>
  {% endfor %}
</feed>
