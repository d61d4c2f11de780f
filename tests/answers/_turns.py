def split(messages):
    turns = []
    for message in messages:
        if message.type == "human" or not turns:
            turns.append([])
        turns[-1].append(message)
    return turns


def joined(turns):
    return [message for turn in turns for message in turn]
